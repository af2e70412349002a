package kube

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// clientOf starts a server on loopback, and returns a client that logs in to it as the given kubeconfig user.
func clientOf(t *testing.T, user string, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ca.crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config"), fmt.Appendf(nil, `
current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: %q, certificate-authority: ca.crt}}]
users: [{name: c, user: %s}]`, server.URL, user), 0o600))
	client, err := FromKubeconfig(filepath.Join(dir, "config"), "")
	require.NoError(t, err)
	return client
}

func replyWith(w http.ResponseWriter, code int, object any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(object)
}

func replyError(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	replyWith(w, int(status.Code), status)
}

func replyCode(w http.ResponseWriter, code int) {
	replyError(w, apierrors.NewGenericServerResponse(code, "", corev1.Resource("nodes"), "a", "", 0, false))
}

func nodeNamed(name string) *corev1.Node {
	return &corev1.Node{
		APIVersion: "v1", Kind: "Node",
		Name: name, UID: "first", ResourceVersion: "1",
	}
}
