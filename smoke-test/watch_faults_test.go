//go:build linux

package smoke

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

// soon is a short wait, for what watch must do without any outside event.
func soon(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, 30*time.Second, 50*time.Millisecond, what)
}

func TestWatchKeepsToItsCluster(t *testing.T) {
	s := newServer(t, "a")
	const file = `spec: {kubeconfig: {path: %s}, hosts: [{hostname: a, labels: [env=%s]}]}`
	s.write(file, s.Tool.Kubeconfig, "production")
	p := s.start("", "watch")
	s.awaitLabel("a", "env", "production")

	s.writeFile("staging.conf", "")
	s.write(file, "staging.conf", "staging")
	p.await(" file")
	require.Contains(t, p.stderr.String(), "spec.kubeconfig changed")
	require.Equal(t, "production", s.api.labels("a")["env"])
}

func TestWatchWithARevokedTokenIsNotReady(t *testing.T) {
	s := newServer(t, "a")
	s.write("spec: {manifests: [%s], hosts: [{hostname: a}]}", shippedManifest(t))
	s.ok("apply")
	account, err := s.ServiceAccount(t.Context(), "nodectl", "nodectl")
	require.NoError(t, err)
	s.as(account.Kubeconfig)
	s.write(labelAll, "k=v")
	address := fmt.Sprintf("127.0.0.1:%d", sshtest.FreePort(t))
	s.start("", "watch", "--listen", address)
	s.awaitLabel("a", "k", "v")
	fetch(t, "http://"+address+"/readyz")

	require.NoError(t, s.Client.CoreV1().ServiceAccounts("nodectl").Delete(t.Context(), "nodectl", meta.DeleteOptions{}))
	soon(t, "/readyz fails", func() bool {
		response, err := http.Get("http://" + address + "/readyz") //nolint:noctx // On loopback.
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusServiceUnavailable
	})
	require.NotContains(t, fetch(t, "http://"+address+"/metrics"), "nodectl_failures_total 0")
}

func TestWatchHoldsBackOneLabelUntilItsDaemonSetGoes(t *testing.T) {
	s := newServer(t)
	s.addNode("a", map[string]string{"gpu": "yes"})
	set := s.api.createDaemonSet("driver", map[string]string{"gpu": "yes"})
	s.write(`spec: {hosts: [{hostname: a, labels: [gpu=no, rack=r1]}]}`)
	s.start("", "watch").await("leaving label gpu")
	soon(t, "the other label arrives", func() bool { return s.api.labels("a")["rack"] == "r1" })
	require.Equal(t, "yes", s.api.labels("a")["gpu"])

	require.NoError(t, s.Client.AppsV1().DaemonSets(set.Namespace).Delete(t.Context(), set.Name, meta.DeleteOptions{}))
	soon(t, "the label is tried again", func() bool { return s.api.labels("a")["gpu"] == "no" })
}
