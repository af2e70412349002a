//go:build linux

package smoke

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

func (s *server) awaitLabel(node, key, value string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%s has %s=%s", node, key, value), func() bool { return s.api.labels(node)[key] == value })
}

func fetch(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url) //nolint:noctx // On loopback.
	require.NoError(t, err)
	defer response.Body.Close() //nolint:errcheck // It is only read.
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
	return string(body)
}

func shippedManifest(t *testing.T) string {
	t.Helper()
	path, err := filepath.Abs("../deploy/watch.yaml")
	require.NoError(t, err)
	return path
}

func TestWatch(t *testing.T) {
	s := newServer(t, "a")
	const file = `spec: {groups: [{name: all, nodes: ["*"], labels: {%s}, taints: ["evict:NoExecute"]}], hosts: [{hostname: a}, {hostname: late, labels: [own=1]}]}`
	s.write(file, "apply: [k=1, steady=1]")
	address := fmt.Sprintf("127.0.0.1:%d", sshtest.FreePort(t))
	p := s.start("", "watch", "--listen", address)
	s.awaitLabel("a", "k", "1")
	p.await("leaving taint evict:NoExecute: that needs consent")
	require.NotContains(t, s.api.taints("a"), "evict:NoExecute")

	for range 2 { // It joins, and registers again.
		s.addNode("late", nil)
		s.awaitLabel("late", "own", "1")
		s.api.deleteNode("late")
	}

	s.write(file, "apply: [k=2, steady=1]")
	s.awaitLabel("a", "k", "2")
	s.write("spec: {hosts: [{hostnme: a}]}")
	p.await("keeping the last good file")
	require.Contains(t, fetch(t, "http://"+address+"/metrics"), "nodectl_file_valid 0")
	fetch(t, "http://"+address+"/readyz")
	fetch(t, "http://"+address+"/healthz")

	for range 2 {
		s.api.patch("a", `{"metadata":{"labels":{"k":"rival"}}}`)
		s.awaitLabel("a", "k", "2")
	}
	s.api.patch("a", `{"metadata":{"labels":{"k":"rival","steady":null}}}`)
	p.await("backing off from label k")
	s.awaitLabel("a", "steady", "1")
	s.awaitLabel("a", "k", "2")

	s.api.createDaemonSet("agent", map[string]string{"steady": "1"})
	s.write(file, "delete: [steady]")
	p.await("leaving label steady")
	require.Contains(t, s.api.labels("a"), "steady")

	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	require.Zero(t, p.wait().code)
	s.start("", "watch", "--yes").await("deleted label steady=1, set taint evict:NoExecute")
	require.NotContains(t, s.api.labels("a"), "steady")
	require.Contains(t, s.api.taints("a"), "evict:NoExecute")
}

func TestWatchWithShippedRBACSurvivesRestartAndLostLeader(t *testing.T) {
	s := newServer(t, "a")
	s.write("spec: {manifests: [%s], hosts: [{hostname: a}]}", shippedManifest(t))
	s.ok("apply")
	account, err := s.ServiceAccount(t.Context(), "nodectl", "nodectl")
	require.NoError(t, err)
	s.as(account.Kubeconfig)

	s.write(labelAll, "k=v")
	first := s.start("", "watch", "--lease", "nodectl/nodectl")
	s.awaitLabel("a", "k", "v")
	second := s.start("", "watch", "--lease", "nodectl/nodectl")
	second.await("standing by")
	require.Empty(t, only(requests(t, s.Audit, func() {
		s.api.patch("a", `{"metadata":{"labels":{"unrelated":"1"}}}`)
		time.Sleep(3 * time.Second) // Nothing can be waited for to show that nothing happens.
	}), "patch", "nodes"))
	require.NotContains(t, second.stderr.String(), "watching")

	require.NoError(t, s.Restart(t.Context()))
	s.addNode("after-restart", nil)
	s.awaitLabel("after-restart", "k", "v")

	leader, standby := first, second
	if strings.Contains(second.stderr.String(), "after-restart") {
		leader, standby = second, first
	}
	leader.kill()
	s.addNode("after-loss", nil)
	s.awaitLabel("after-loss", "k", "v")
	standby.await("after-loss")
}
