package plan_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestFindingTheNode(t *testing.T) {
	addressed := node("by-address")
	addressed.Status.Addresses = []corev1.NodeAddress{{Address: "192.0.2.9"}}
	other := node("other-machine")
	other.Status.NodeInfo.MachineID = "theirs"
	nodes := []*corev1.Node{node("short"), node("long.example.com"), node("twin.a.example"), node("twin.b.example"), node("192.0.2.1"), addressed, other}
	for _, c := range []struct {
		host         string
		facts        *plan.Facts
		want, refuse string
	}{
		{host: "hostname: SHORT.example.com", want: "short"},
		{host: "hostname: long", want: "long.example.com"},
		{host: "hostname: long.example.org", refuse: "no Node"},
		{host: "hostname: twin", refuse: "could be Node twin.a.example or twin.b.example"},
		{host: "ssh: {address: 192.0.2.9}", want: "by-address"},
		{host: "ssh: {address: 192.0.2.2}", refuse: "no Node"},
		{host: "ssh: {address: 192.0.2.9}", facts: member("Short"), want: "short"},
		{host: "ssh: {address: 192.0.2.9}", facts: member("nameless"), refuse: "no Node"},
		{host: "ssh: {address: 192.0.2.9}", facts: member("other-machine"), refuse: "is another machine"},
	} {
		cluster := load(t, "spec: {hosts: [{labels: [k=v], "+c.host+"}]}")
		p := plan.Build(cluster, observe(cluster, nodes, c.facts), plan.Options{})
		if c.refuse != "" {
			require.Contains(t, failures(p), c.refuse, c.host)
			require.False(t, p.Pending())
			continue
		}
		require.Len(t, p.Changed(), 1, c.host)
		require.Equal(t, c.want, p.Changed()[0].Name)
	}
}

func TestTwoHostsForOneNodeChangeNothing(t *testing.T) {
	cluster := load(t, "spec: {hosts: [{hostname: a, labels: [k=1]}, {hostname: a.example.com, labels: [k=2]}]}")
	p := plan.Build(cluster, observe(cluster, []*corev1.Node{node("a")}), plan.Options{})
	require.Len(t, p.Failures, 2)
	require.False(t, p.Pending())
}

func TestSilentHostLosesNoKeysToPruneOrAGroup(t *testing.T) {
	cluster := load(t, `{metadata: {name: x}, spec: {groups: [{name: all, nodes: ["*"], labels: [k=group]}], hosts: [{ssh: {address: alias}, labels: [k=own, more=1]}]}}`)
	nodes := applied(plan.Build(cluster, observe(cluster, []*corev1.Node{node("real-name")}, member("real-name")), plan.Options{}))
	require.Equal(t, "own", nodes[0].Labels["k"])
	require.False(t, plan.Build(cluster, observe(cluster, nodes, silent()), plan.Options{Prune: true}).Pending())
}

func TestRecordFormatOneOpens(t *testing.T) {
	n := node("a", "k=v")
	n.Spec.Taints = []corev1.Taint{{Key: "t", Value: "1", Effect: corev1.TaintEffectNoSchedule}}
	n.Annotations["note"] = "hello"
	n.Annotations["record.nodectl/prod"] = `{"version":1,"labels":{"k":"v"},"taints":{"t:NoSchedule":"1"},"annotations":{"note":"2cf24dba5fb0a30e"}}`
	cluster := load(t, "{metadata: {name: prod}, spec: {hosts: [{hostname: a}]}}")
	p := plan.Build(cluster, observe(cluster, []*corev1.Node{n}), plan.Options{Prune: true})
	require.Empty(t, plan.Values(p.Changed()[0].After))
}

func TestNamingAFileKeepsItsKeys(t *testing.T) {
	unnamed, named := load(t, "spec: {hosts: [{hostname: a, labels: [k=1, j=1]}]}"), load(t, "{metadata: {name: x}, spec: {hosts: [{hostname: a, labels: [k=2, j=1]}]}}")
	nodes := applied(plan.Build(unnamed, observe(unnamed, []*corev1.Node{node("a")}), plan.Options{}))
	p := plan.Build(named, observe(named, nodes), plan.Options{})
	require.Empty(t, p.Consent())
	require.Equal(t, map[string]string{"record.nodectl/x": `{"version":1,"labels":{"j":"1","k":"2"}}`}, p.Changed()[0].After.Annotations)
}

func TestKeysThatWouldComeBackAreRefused(t *testing.T) {
	k3s := node("a", "tier=web")
	k3s.Annotations["k3s.io/node-args"] = `["agent","--node-label","tier=web"]`
	k0s := node("a", "node.k0sproject.io/role=control-plane", "node-role.kubernetes.io/control-plane=true")
	for _, c := range []struct {
		node            *corev1.Node
		labels, refusal string
	}{
		{k3s, "[tier=db]", "sets tier=web again"},
		{k3s, "{delete: [tier]}", "sets tier=web again"},
		{k3s, "[tier=web, other=1]", ""},
		{k0s, "{delete: [node-role.kubernetes.io/control-plane]}", "would come back"},
		{k0s, "{delete: [node-role.kubernetes.io/control-plane], apply: [node-role.kubernetes.io/db=]}", ""},
	} {
		cluster := load(t, "spec: {hosts: [{hostname: a, labels: "+c.labels+"}]}")
		p := plan.Build(cluster, observe(cluster, []*corev1.Node{c.node}), plan.Options{})
		require.Contains(t, failures(p), c.refusal)
		require.Equal(t, c.refusal == "", p.Pending(), c.labels)
	}
}

func TestStartUpMarkerStaysInTheFlags(t *testing.T) {
	cluster := load(t, "spec: {hosts: [{ssh: {address: a}, labels: {install: [new=1], delete: [new]}}]}")
	facts := member("a")
	facts.Flags = map[config.Key]string{label("new"): "1"}
	p := plan.Build(cluster, observe(cluster, []*corev1.Node{node("a", "new=1")}, facts), plan.Options{})
	require.Empty(t, p.Changed()[0].After.Labels)
	require.Empty(t, p.Hosts[0].Flags)
	require.Empty(t, p.Notices)
}

func TestNewerPlanMayNotExceedConsent(t *testing.T) {
	cluster := load(t, `spec: {hosts: [{hostname: a, labels: [k=v], taints: ["t:NoExecute"]}]}`)
	tainted := node("a")
	tainted.Spec.Taints = []corev1.Taint{{Key: "t", Effect: corev1.TaintEffectNoExecute}}
	approved := plan.Build(cluster, observe(cluster, []*corev1.Node{tainted}), plan.Options{}).Changed()[0]
	newer, err := approved.Replan(node("a"))
	require.NoError(t, err)
	require.ErrorContains(t, newer.Exceeds(approved), "t:NoExecute would now need consent")
	require.NoError(t, approved.Exceeds(newer))
}

func TestHostWhoseFlagsCannotBeEdited(t *testing.T) {
	const zone = "topology.kubernetes.io/zone"
	for labels, failure := range map[string]string{
		"{apply: [k=v]}":                    "",
		"{apply: [k=v], install: [pool=a]}": "install can't be used, because it runs something else",
		"{apply: [" + zone + "=b]}":         "will put label " + zone + " back",
	} {
		cluster, facts := load(t, "spec: {hosts: [{ssh: {address: a}, labels: "+labels+"}]}"), member("a")
		facts.Flags, facts.FlagsErr = map[config.Key]string{label(zone): "a"}, errors.New("it runs something else")
		p := plan.Build(cluster, observe(cluster, []*corev1.Node{node("a")}, facts), plan.Options{})
		require.Contains(t, failures(p), failure)
		require.Equal(t, failure == "", len(p.Failures) == 0)
		require.Len(t, p.Changed(), 1)
		require.Empty(t, p.PendingHosts())
	}
}

func TestLimitDoesNotQuietlyMissAHostsKeys(t *testing.T) {
	cluster := load(t, "spec: {hosts: [{ssh: {address: alias}, labels: [k=v]}]}")
	nodes, limit := []*corev1.Node{node("w7")}, plan.Options{Limit: plan.Limit{"w7"}}
	require.Contains(t, failures(plan.Build(cluster, observe(cluster, nodes), limit)), "node w7: plan: it may be the Node of host alias")
	require.Len(t, plan.Build(cluster, observe(cluster, nodes, member("w7")), limit).Changed(), 1)
}

func TestAnyNameHasARecord(t *testing.T) {
	require.Equal(t, "record.nodectl/Prod-1", plan.RecordKey("Prod-1"))
	require.Equal(t, "record.nodectl/b94d27b9934d3e08", plan.RecordKey("hello world"))
}
