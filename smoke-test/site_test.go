//go:build linux

package smoke

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// site is a user with hosts of their own, in the bed that all tests share.
type site struct {
	*user
	bed *bed.Bed
}

func newSite(t *testing.T) *site {
	t.Helper()
	bed.RequireHosts(t)
	network, err := suite.network()
	require.NoError(t, err)
	return &site{&user{t: t, dir: t.TempDir(), command: network.Command}, network}
}

// in is the same site for a subtest.
func (s *site) in(t *testing.T) *site {
	u := *s.user
	u.t = t
	return &site{&u, s.bed}
}

func (s *site) add(kind bed.Kind, n int) []*bed.Host {
	s.t.Helper()
	hosts, err := s.bed.Add(s.t.Context(), kind, n)
	s.t.Cleanup(func() { require.NoError(s.t, bed.Each(hosts, (*bed.Host).Discard)) })
	require.NoError(s.t, err)
	return hosts
}

func (s *site) sh(h *bed.Host, script string) string {
	s.t.Helper()
	out, err := h.Exec(s.t.Context(), script)
	require.NoError(s.t, err)
	return strings.TrimSpace(out)
}

func (s *site) cluster(controller *bed.Host) cluster {
	s.t.Helper()
	client, err := controller.Clientset(s.t.Context())
	require.NoError(s.t, err)
	return cluster{s.t, client}
}

// onEach gathers a script's output from every host.
func (s *site) onEach(hosts []*bed.Host, script string) []string {
	s.t.Helper()
	var outputs []string
	for _, h := range hosts {
		outputs = append(outputs, s.sh(h, script))
	}
	return outputs
}

// processes identifies the kubelets and k0s processes, which a restart would change.
func (s *site) processes(hosts ...*bed.Host) []string {
	s.t.Helper()
	return s.onEach(hosts, `pids=$(pgrep -x 'kubelet|k0s'); ps -o comm=,pid=,lstart= -p "$(echo $pids)"`)
}

// files lists each file that nodectl might write, in a way that any write would change.
func (s *site) files(hosts ...*bed.Host) []string {
	s.t.Helper()
	lists := s.onEach(hosts, `find /etc /usr/local/bin /var/lib/nodectl /run/nodectl /var/lib/kubelet/*.env -type f -printf '%p %i %T@ %C@\n' 2>/dev/null | sort`)
	require.NotContains(s.t, lists, "", "find failed, and two empty lists would be equal")
	return lists
}

// kubeletArgs is the running kubelet's command line, one argument a line.
func (s *site) kubeletArgs(h *bed.Host) []string {
	s.t.Helper()
	return strings.Split(s.sh(h, `until pid=$(pgrep -x kubelet); do sleep 0.1; done; tr '\0' '\n' </proc/$pid/cmdline`), "\n")
}

// entry is a host's line in a file, which logs in as a user with sudo.
func entry(h *bed.Host, role string, fields ...string) string {
	return fmt.Sprintf("    - {%s}\n", strings.Join(append([]string{"role: " + role, "ssh: {address: " + h.Address + ", user: ops}"}, fields...), ", "))
}

func versionOf(t *testing.T, k0s string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), k0s, "version").Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(out))
}
