//go:build linux

package smoke

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// server is a user with an API server of their own, and no hosts.
type server struct {
	*user
	*bed.APIServer
	api cluster
}

func newServer(t *testing.T, nodes ...string) *server {
	t.Helper()
	takeTurn(t)
	started, err := bed.StartAPIServer(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, started.Stop()) })
	s := &server{&user{t: t, dir: t.TempDir(), command: local}, started, cluster{t, started.Client}}
	s.as(started.Tool.Kubeconfig)
	for _, name := range nodes {
		s.addNode(name, nil)
	}
	return s
}

func local(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	command.Env = []string{}
	return command
}

func (s *server) as(kubeconfig string) { s.env = []string{"HOME=" + s.dir, "KUBECONFIG=" + kubeconfig} }

func (s *server) addNode(name string, labels map[string]string) {
	s.t.Helper()
	_, err := s.Client.CoreV1().Nodes().Create(s.t.Context(), &core.Node{Name: name, Labels: labels}, meta.CreateOptions{})
	require.NoError(s.t, err)
}

// restrict makes nodectl a user who may do only this to Nodes, and nothing else.
func (s *server) restrict(verbs ...string) {
	s.t.Helper()
	who, roles := s.Users[0], s.Client.RbacV1()
	s.Users = s.Users[1:]
	named := meta.ObjectMeta{Name: who.Name}
	_, err := roles.ClusterRoles().Create(s.t.Context(), &rbac.ClusterRole{
		ObjectMeta: named, Rules: []rbac.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: verbs}},
	}, meta.CreateOptions{})
	require.NoError(s.t, err)
	_, err = roles.ClusterRoleBindings().Create(s.t.Context(), &rbac.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbac.RoleRef{Kind: "ClusterRole", Name: who.Name}, Subjects: []rbac.Subject{{Kind: "User", Name: who.Name}},
	}, meta.CreateOptions{})
	require.NoError(s.t, err)
	s.as(who.Kubeconfig)
}

// intercept puts a handler in front of the real server, for faults that it can't be made to have on cue.
func (s *server) intercept(handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) {
	s.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", s.Tool.Kubeconfig)
	require.NoError(s.t, err)
	target, err := url.Parse(config.Host)
	require.NoError(s.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	require.NoError(s.t, err)
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, proxy) }))
	s.t.Cleanup(front.Close)
	s.writeFile("front.crt", string(certificateOf(front)))
	s.writeFile("front.conf", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c",
		"clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority": "front.crt"}}],
		"users": [{"name": "c", "user": {"token": %q}}],
		"contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}]}`, front.URL, s.Tool.Token))
	s.as(s.path("front.conf"))
}

func certificateOf(server *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

func refuse(w http.ResponseWriter, code int, reason meta.StatusReason) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"reason":%q,"message":"injected"}`, code, reason)
}
