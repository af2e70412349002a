package fleet

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

const (
	nat      = "eth0 10.0.3.15/24"
	dual     = `{kind: ClusterConfiguration, networking: {serviceSubnet: "10.96.0.0/12,fd96::/112"}}`
	dualSix  = `{kind: ClusterConfiguration, networking: {serviceSubnet: "fd96::/112,10.96.0.0/12"}}`
	onlySix  = `{kind: ClusterConfiguration, networking: {serviceSubnet: "fd96::/112"}}`
	lan1     = "eth1 192.0.2.1/24"
	lan2     = "eth1 192.0.2.2/24"
	lan1Six  = "eth1 2001:db8::1/64"
	noRoutes = "routes\n"
)

func TestChoiceOfAddress(t *testing.T) {
	plain := kubeadmSpec("v1.34.3")
	for name, c := range map[string]struct {
		spec     string
		machines []machine
		want     []string
		refusal  string
	}{
		"one interface needs no flag": {spec: plain, machines: []machine{bare("", lan1), bare("", lan2)}, want: []string{"", ""}},
		"NAT has the default route":   {spec: plain, machines: []machine{bare("", nat, lan1), bare("", nat, lan2)}, want: []string{"192.0.2.1", "192.0.2.2"}},
		"NAT under k0s": {spec: "k0s: {version: v1.34.3+k0s.0}", machines: []machine{bare("", nat, lan1), bare("", nat, lan2)},
			want: []string{"192.0.2.1", "192.0.2.2"}},
		"a lone VirtualBox guest": {spec: plain, machines: []machine{bare("", "eth0 10.0.2.15/24", lan1)}, want: []string{"192.0.2.1"}},
		"a shared subnet beats separate default routes": {spec: plain,
			machines: []machine{bare("", "eth0 198.51.100.1/32", lan1), bare("", "eth0 203.0.113.1/32", lan2)}, want: []string{"192.0.2.1", "192.0.2.2"}},
		"the default route wins among shared subnets": {spec: plain,
			machines: []machine{bare("", "eth0 198.51.100.1/24", lan1), bare("", "eth0 198.51.100.2/24", lan2)}, want: []string{"", ""}},
		"a subnet that only some hosts share": {spec: plain,
			machines: []machine{bare("", "eth0 10.1.0.1/24"), bare("", "eth0 10.2.0.1/24", lan1), bare("", "eth0 10.3.0.1/24", lan2)}, want: []string{"", "", ""}},
		"no default route": {spec: plain, machines: []machine{bare("", "docker0 172.17.0.1/16", lan1).with(noRoutes), bare("", "docker0 172.17.0.1/16", lan2).with(noRoutes)},
			want: []string{"192.0.2.1", "192.0.2.2"}},
		"only a repeated address": {spec: plain, machines: []machine{bare("", nat), bare("", nat)}, refusal: "its address, 10.0.3.15, is also that of host h2"},
		"a repeated privateAddress": {spec: plain, machines: []machine{bare("", nat, lan1), bare("privateAddress: 10.0.3.15", nat, lan2)},
			refusal: "is also that of host h1"},
		"a cloud provider chooses": {spec: plain, machines: []machine{bare("installFlags: [--cloud-provider=external]", nat, lan1), bare("", nat, lan2)},
			want: []string{"", "192.0.2.2"}},
		"the endpoint floats": {spec: "kubeadm: {version: v1.34.3, endpoint: 192.0.2.100}",
			machines: []machine{bare("privateInterface: eth1", "eth1 192.0.2.100/32", lan1)}, want: []string{"192.0.2.1"}},
		"k0s's virtual IP": {spec: "k0s: {version: v1.34.3+k0s.0, config: {spec: {network: {controlPlaneLoadBalancing: {keepalived: {vrrpInstances: [{virtualIPs: [192.0.2.100/24]}]}}}}}}",
			machines: []machine{bare("privateAddress: 192.0.2.100", lan1, "eth1 192.0.2.100/24 secondary")}, refusal: "192.0.2.100 is a virtual IP"},
		"dual stack takes both from one interface": {spec: kubeadmSpec("v1.34.3", dual),
			machines: []machine{bare("privateAddress: 192.0.2.1", nat, lan1, "eth0 fd17::1/64", "eth1 2001:db8::99/64 temporary", lan1Six)}, want: []string{"192.0.2.1,2001:db8::1"}},
		"IPv6 first": {spec: kubeadmSpec("v1.34.3", dualSix), machines: []machine{bare(`privateAddress: [192.0.2.1, "2001:DB8::1"]`, lan1, lan1Six)},
			want: []string{"2001:db8::1,192.0.2.1"}},
		"dual stack with one named address":  {spec: kubeadmSpec("v1.34.3", dual), machines: []machine{bare("privateAddress: 192.0.2.1", lan1)}, want: []string{"192.0.2.1"}},
		"dual stack with no IPv6 address":    {spec: kubeadmSpec("v1.34.3", dual), machines: []machine{bare("", lan1)}, refusal: "the cluster also uses IPv6, and it has no such address"},
		"IPv6 only, by interface":            {spec: kubeadmSpec("v1.34.3", onlySix), machines: []machine{bare("privateInterface: eth1", lan1, lan1Six)}, want: []string{"2001:db8::1"}},
		"a controller of the other family":   {spec: kubeadmSpec("v1.34.3", onlySix), machines: []machine{bare("privateAddress: 192.0.2.1", lan1, lan1Six)}, refusal: "the cluster's Services use IPv6"},
		"a second address that is not there": {spec: plain, machines: []machine{bare(`privateAddress: [192.0.2.1, "2001:db8::7"]`, lan1)}, refusal: "2001:db8::7 is on none of its interfaces"},
	} {
		t.Run(name, func(t *testing.T) {
			s := planFor(t, c.spec, nil, c.machines...)
			if s.requireRefusal(t, c.refusal); c.refusal == "" {
				require.Equal(t, c.want, s.nodeIPs())
			}
		})
	}
}

func TestNewHostFollowsTheRegisteredNodes(t *testing.T) {
	spec, controller := kubeadmSpec("v1.34.3"), bare("", "eth0 198.51.100.1/24", lan1).joined("").with("apiserver\n")
	worker := bare("", "eth0 198.51.100.2/24", lan2, "eth1 2001:db8::2/64")
	for registered, want := range map[string]string{"192.0.2.1": "192.0.2.2", "198.51.100.1": "", "2001:db8::1": "2001:db8::2"} {
		require.Equal(t, []string{"", want}, planFor(t, spec, []*corev1.Node{readyNode("h1", registered)}, controller, worker).nodeIPs())
	}

	nodes := []*corev1.Node{readyNode("h1", "192.0.2.1"), readyNode("unlisted", "192.0.2.2")}
	require.Contains(t, fmt.Sprint(planFor(t, spec, nodes, controller, bare("", lan2)).Failures), "is also that of node unlisted")
	nodes[1].Status.Conditions = nil // The new host may have taken over the address of a machine that is gone.
	require.NotContains(t, fmt.Sprint(planFor(t, spec, nodes, controller, bare("", lan2)).Failures), "is also that of")
}

func TestMemberKeepsItsAddress(t *testing.T) {
	const both = "--node-ip=192.0.2.1,2001:db8::1"
	for _, c := range []struct{ fields, flags, written, want string }{
		{},
		{flags: "--node-ip=192.0.2.1"},
		{flags: both, written: "--node-ip"},
		{fields: "privateAddress: 192.0.2.1", flags: both, written: "--node-ip"},
		{fields: "privateInterface: eth1", flags: both, written: "--node-ip"},
		{fields: "privateAddress: 192.0.2.9", flags: both, want: "192.0.2.9,2001:db8::1"},
		{fields: `privateAddress: ["2001:db8::1", 192.0.2.1]`, flags: "--node-ip=192.0.2.1", want: "192.0.2.1,2001:db8::1"},
		{fields: "installFlags: [--node-ip=0.0.0.0]", flags: both, written: "--node-ip", want: "0.0.0.0"},
	} {
		// Both Nodes have registered the same address, and the hosts have every other quirk too.
		quirks := []string{"cgroup-v1\nyes", "hostname\nh1", "written\n" + c.written, "apiserver\n"}
		s := planFor(t, kubeadmSpec("v1.34.3", dual), []*corev1.Node{readyNode("h1", "10.0.3.15"), readyNode("h2", "10.0.3.15")},
			bare(c.fields, nat, lan1, lan1Six).joined(c.flags).with(quirks...), bare("", nat).joined(""))
		s.requireRefusal(t, "")
		require.False(t, s.Hosts[1].Pending())
		require.Equal(t, c.want != "", plan.Has[plan.Restart](s.Hosts[0]), c)
		if c.want != "" {
			require.Equal(t, c.want, s.Hosts[0].Facts.Settings[0].New, c)
		}
	}
}

func TestControlPlaneGetsTheChosenAddress(t *testing.T) {
	machines := []machine{bare("", nat, lan1).installable(), bare("", nat, lan2)}
	require.Contains(t, planFor(t, kubeadmSpec("v1.34.3"), nil, machines...).install(t)["config"], "advertiseAddress: 192.0.2.1\n")

	const k0s = "k0s: {version: v1.34.3+k0s.0}"
	config := planFor(t, k0s, nil, machines...).install(t)["config"]
	require.Contains(t, config, " address: 192.0.2.1\n")
	require.Contains(t, config, "peerAddress: 192.0.2.1\n")
	// Workers outside the private network may reach this controller at its first address.
	require.NotContains(t, planFor(t, k0s, nil, bare("privateAddress: 192.0.2.1", "eth0 198.51.100.1/24", lan1)).install(t)["config"], " address:")
}

func TestMemberDoesNotMoveToAnotherNodesAddress(t *testing.T) {
	nodes := []*corev1.Node{readyNode("h1", "192.0.2.1"), readyNode("h2", "10.0.3.15")}
	mover := bare("privateAddress: 10.0.3.15", nat, lan1).joined("--node-ip=192.0.2.1").with("apiserver\n")
	planFor(t, kubeadmSpec("v1.34.3"), nodes, mover, bare("", nat).joined("")).requireRefusal(t, "its address, 10.0.3.15, is also that of node h2")
}

func TestPrivateAddressServesTheControlPlaneBesideAKubeletFlag(t *testing.T) {
	m := bare("privateAddress: 192.0.2.1, installFlags: [--node-ip=198.51.100.1]", lan1, "eth2 198.51.100.1/24").with(noRoutes).installable()
	require.Contains(t, planFor(t, kubeadmSpec("v1.34.3"), nil, m).install(t)["config"], "advertiseAddress: 192.0.2.1\n")
}

func TestFlannelMustUseTheSharedNetwork(t *testing.T) {
	const refusal = "add --iface=eth1 to the arguments of flanneld"
	for name, c := range map[string]struct {
		container, fields string
		addresses         []string
		refusal           string
	}{
		"NAT has the default route":    {addresses: []string{nat, lan2}, refusal: refusal},
		"one interface":                {addresses: []string{lan2}},
		"a default route of its own":   {addresses: []string{"eth0 198.51.100.2/24", lan2}},
		"an argument names the device": {addresses: []string{nat, lan2}, container: "args: [--iface=eth1]"},
		"a variable names it":          {addresses: []string{nat, lan2}, container: "env: [{name: FLANNELD_IFACE, value: eth1}]"},
		"an annotation names it":       {addresses: []string{nat, lan2}, fields: "annotations: {apply: [flannel.alpha.coreos.com/node-public-ip=192.0.2.2]}"},
	} {
		t.Run(name, func(t *testing.T) {
			first, second := bare("", lan1), bare(c.fields, c.addresses...)
			if c.addresses[0] == nat {
				first = bare("", lan1, nat)
			}
			second.after = "\n---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: flannel}, spec: {template: {spec: {containers: " +
				"[{command: [/opt/bin/flanneld], " + c.container + "}]}}}}"
			planFor(t, kubeadmSpec("v1.34.3"), nil, first, second).requireRefusal(t, c.refusal)
		})
	}
}
