package fleet

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/plan"
)

const controllerWithVirtualIP = "spec: {kubeadm: {version: v1.34.3, virtualIP: 192.0.2.100}, hosts: [{role: controller, ssh: {address: 192.0.2.1}}]}"

func TestAVirtualIPIsNotTheHostsOwn(t *testing.T) {
	for mask, want := range map[string][]string{"32": {"192.0.2.1"}, "24": {"192.0.2.100", "192.0.2.1"}} {
		h, _ := observe(t, controllerWithVirtualIP, replyOf("virtual-ips\n192.0.2.100 2001:db8::9 ",
			"addresses\n2: eth0 inet 192.0.2.100/"+mask+" scope global\n2: eth0 inet 192.0.2.1/24 scope global\n2: eth0 inet6 2001:db8::9/128 scope global\n"))
		require.Equal(t, want, h.facts().Addresses)
	}
}

func TestTheEndpointsFilesAreComparedWithWhatWasWritten(t *testing.T) {
	const addresses = "addresses\n2: ens5 inet 192.0.2.1/24 scope global\n"
	h, shell := observe(t, controllerWithVirtualIP, replyOf(addresses))
	services := plan.EndpointServices{VirtualIPs: []string{"192.0.2.100"}, Servers: []string{"192.0.2.1:6443", "192.0.2.2:6443"}, Own: "192.0.2.1:6443"}
	require.NoError(t, h.SetEndpoint(t.Context(), plan.SetEndpoint{To: services}))
	written := shell.last().Vars
	require.Contains(t, written["keepalived_config"], "192.0.2.100 dev ens5")
	require.Empty(t, written["haproxy_config"])

	drift := func(note, config string, more ...string) []string {
		h, _ := observe(t, controllerWithVirtualIP, replyOf(append(more, addresses, "endpoint\n"+note, "file /etc/nodectl/keepalived.conf\n"+config,
			"file /etc/systemd/system/nodectl-keepalived.service\n"+written["keepalived_unit"], "enabled keepalived\nyes")...))
		h.fleet.InspectEndpoint()
		return plan.SettingNames(h.facts().Endpoint.Drift)
	}
	require.Empty(t, drift(written["note"], written["keepalived_config"], "active keepalived\nyes"))
	require.Equal(t, []string{"file /etc/nodectl/keepalived.conf", "start nodectl-keepalived.service, which is not running"}, drift(written["note"], "edited"))
	require.Len(t, drift("{", written["keepalived_config"]), 2, "files with no note")
}

func TestUsersNeverGetTheLocalBalancersAddress(t *testing.T) {
	h, _ := observe(t, "spec: {hosts: [{role: controller, ssh: {address: c1.example.com}}]}", replyOf("kubeadm\nyes",
		"kubeadm-admin\n server: https://127.0.0.1:7446", "apiserver\nadvertise-address.endpoint: 192.0.2.1:6443"))
	api, _ := h.API()
	require.Equal(t, []string{"https://c1.example.com:6443", "kubernetes", "192.0.2.1:6443"}, []string{api.Public, api.ServerName, api.Local})
}
