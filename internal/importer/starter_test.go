package importer

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

func started(t *testing.T, k0s bool, controllers int, targets ...string) *config.Cluster {
	data, err := Starter(targets, k0s, controllers)
	require.NoError(t, err)
	c := load(t, data)
	require.Empty(t, c.Warnings)
	require.Equal(t, k0s, c.K0s != nil)
	require.Equal(t, !k0s, c.Kubeadm != nil)
	return c
}

func TestStarter(t *testing.T) {
	for _, k0s := range []bool{false, true} {
		c := started(t, k0s, 3)
		require.Len(t, c.Hosts, 5)
		require.Equal(t, "192.0.2.10", c.Hosts[0].Name)
		require.Equal(t, []config.Role{config.Controller, config.Worker}, []config.Role{c.Hosts[2].Role, c.Hosts[3].Role})

		alone := started(t, k0s, 1, "a").Hosts[0]
		require.Equal(t, config.ControllerWorker, alone.Role)
		require.True(t, alone.NoTaints)
	}
}

func TestStarterHasANetworkPlugin(t *testing.T) {
	c := started(t, false, 1, "a", "b")
	require.Len(t, c.ManifestURLs, 1)
	require.Regexp(t, `^https://.*/flannel/v[0-9.]+/.*kube-flannel.yml$`, c.ManifestURLs[0].URL, "a release, and not a branch that moves")
	require.Contains(t, fmt.Sprint(c.Kubeadm.Config), "podSubnet:10.244.0.0/16", "the subnet in Flannel's manifest")

	require.Empty(t, started(t, true, 1, "a", "b").ManifestURLs, "k0s brings its own")
}

func TestStarterTargets(t *testing.T) {
	c := started(t, false, 2, "ops@[2001:db8::1]:2222", "2001:db8::", "[::1]", "me@corp@host.example:22", "ssh://svc$@null")
	var got []config.SSH
	for _, h := range c.Hosts {
		got = append(got, *h.SSH)
	}
	require.Equal(t, []config.SSH{
		{User: "ops", Address: "2001:db8::1", Port: 2222}, {Address: "2001:db8::"}, {Address: "::1"},
		{User: "me@corp", Address: "host.example", Port: 22}, {User: "svc$", Address: "null"},
	}, got)
	require.Equal(t, config.LocalEndpoint, c.Kubeadm.Endpoint)
	require.False(t, c.Kubeadm.EndpointImplied)
}

func TestStarterRefuses(t *testing.T) {
	for want, targets := range map[string][]string{
		"needs a port":       {"a:ssh", "b"},
		"not of the form":    {"ops@", "b"},
		"invalid address":    {"-oProxyCommand", "b"},
		"control character":  {"a", "b\nkind"},
		"list a machine":     {"a", "ops@a:22"},
		"holds a password":   {"ops:secret@a", "b"},
		"2 controllers need": {"a"},
	} {
		_, err := Starter(targets, false, 2)
		require.ErrorContains(t, err, want)
	}
	_, err := Starter(nil, false, 0)
	require.ErrorContains(t, err, "at least one controller")
}
