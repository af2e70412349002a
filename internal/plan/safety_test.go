package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

func readyNode(name string, labels ...string) *corev1.Node {
	return ready(node(name, labels...), "v1.34.3")
}

func withNoSchedule(n *corev1.Node, taint string) *corev1.Node {
	n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: taint, Effect: corev1.TaintEffectNoSchedule})
	return n
}

// planFile plans a file against Nodes. The facts are those of its first hosts.
func planFile(t *testing.T, file string, nodes []*corev1.Node, options plan.Options, facts ...*plan.Facts) *plan.Plan {
	t.Helper()
	cluster := load(t, file)
	return plan.Build(cluster, observe(cluster, nodes, facts...), options)
}

func TestFileWhoseHostsMatchNoNodeIsRefused(t *testing.T) {
	nodeless, foreign := member("c"), member("prod-1")
	nodeless.Nodeless, foreign.ClusterID, foreign.MachineID = true, "staging", "another"
	for name, c := range map[string]struct {
		spec    string
		facts   []*plan.Facts
		options plan.Options
		refused bool
	}{
		"no host matches":         {spec: "hosts: [{hostname: s1}, {hostname: s2}]", refused: true},
		"with --api-only":         {spec: "hosts: [{ssh: {address: s1}}]", options: plan.Options{APIOnly: true}, refused: true},
		"limited to a group":      {spec: "hosts: [{hostname: s1}]", options: plan.Options{Limit: plan.Limit{"all"}}, refused: true},
		"the host is unreachable": {spec: "hosts: [{ssh: {address: s1}}]", facts: []*plan.Facts{silent()}, refused: true},
		"only the name matches":   {spec: "hosts: [{ssh: {address: s1}}]", facts: []*plan.Facts{foreign}, refused: true},
		"a controller not probed": {spec: "hosts: [{role: controller, hostname: s1}]", refused: true},
		"one host matches":        {spec: "hosts: [{hostname: s1}, {hostname: prod-1}]"},
		"it is outside the limit": {spec: "hosts: [{hostname: s1}, {hostname: prod-1}]", options: plan.Options{Limit: plan.Limit{"s1"}}},
		"no hosts":                {spec: "hosts: []"},
		"no Node by design":       {spec: "hosts: [{role: controller, ssh: {address: c}}]", facts: []*plan.Facts{nodeless}},
		"no Node, says the file":  {spec: "k0s: {}, hosts: [{role: controller, ssh: {address: c}}]", options: plan.Options{APIOnly: true}},
		"a controller is in it":   {spec: "hosts: [{role: controller, ssh: {address: c}}, {hostname: s1}]", facts: []*plan.Facts{nodeless}},
	} {
		production := readyNode("prod-1")
		production.Status.NodeInfo.MachineID = "prod-1"
		p := planFile(t, `spec: {groups: [{name: all, nodes: ["*"], labels: [env=staging]}], `+c.spec+"}", []*corev1.Node{production}, c.options, c.facts...)
		if t.Run(name, func(t *testing.T) { require.Equal(t, c.refused, p.Refused, failures(p)) }) && c.refused {
			require.Contains(t, failures(p), "this may be the wrong cluster")
		}
	}
}

func TestTaintingEveryRunningWorkerAsks(t *testing.T) {
	cordoned := readyNode("other")
	cordoned.Spec.Unschedulable = true
	for name, c := range map[string]struct {
		other *corev1.Node
		asks  bool
	}{
		"it gets the taint too":     {readyNode("w2"), true},
		"it is a controller":        {readyNode("other", controlPlaneRole+"="), true},
		"it is cordoned":            {cordoned, true},
		"it is not Ready":           {node("other"), true},
		"it has a taint of its own": {withNoSchedule(readyNode("other"), "gpu"), true},
		"it still takes pods":       {readyNode("other"), false},
	} {
		t.Run(name, func(t *testing.T) {
			p := planFile(t, `spec: {groups: [{name: g, nodes: ["w*"], taints: ["t:NoSchedule"]}]}`, []*corev1.Node{readyNode("w1"), c.other}, plan.Options{})
			require.Equal(t, c.asks, len(p.Consent()) > 0, p.Consent())
		})
	}

	const all = `spec: {groups: [{name: g, nodes: ["*"], labels: [k=v], taints: ["t:%s"]}]}`
	nodes := []*corev1.Node{readyNode("w1"), readyNode("w2")}
	require.Empty(t, planFile(t, fmt.Sprintf(all, "PreferNoSchedule"), nodes, plan.Options{}).Consent())
	require.Empty(t, planFile(t, fmt.Sprintf(all, "NoSchedule"), nodes, plan.Options{Limit: plan.Limit{"w1"}}).Consent())
	single := []*corev1.Node{readyNode("only", controlPlaneRole+"=")}
	require.NotEmpty(t, planFile(t, fmt.Sprintf(all, "NoSchedule"), single, plan.Options{}).Consent())
}

func TestRemovingTheControlPlaneTaintAsks(t *testing.T) {
	for taint, asks := range map[string]bool{controlPlaneRole: true, "node-role.kubernetes.io/master": true, "other": false} {
		p := planFile(t, "spec: {hosts: [{hostname: c, taints: {delete: ["+taint+"]}}]}", []*corev1.Node{withNoSchedule(readyNode("c"), taint)}, plan.Options{})
		require.Len(t, p.Changed(), 1)
		require.Equal(t, asks, len(p.Consent()) > 0, taint)
	}
}

func TestPlanAfterAConflictAsksAboutTaintsToo(t *testing.T) {
	for taints, c := range map[string]struct{ planned, newer *corev1.Node }{
		`["t:NoSchedule"]`:                     {withNoSchedule(readyNode("a"), "t"), readyNode("a")},
		"{delete: [" + controlPlaneRole + "]}": {readyNode("a"), withNoSchedule(readyNode("a"), controlPlaneRole)},
	} {
		p := planFile(t, "spec: {hosts: [{hostname: a, labels: [k=v], taints: "+taints+"}]}", []*corev1.Node{c.planned}, plan.Options{})
		require.Empty(t, p.Consent())
		newer, err := p.Changed()[0].Replan(c.newer)
		require.NoError(t, err)
		require.ErrorContains(t, newer.Exceeds(p.Changed()[0]), "would now need consent", taints)
	}
}

func TestControllerWithAWrongHostnameFails(t *testing.T) {
	const inherits, k0s = "defaults: {labels: [k=v]}, ", "v1.34.3+k0s"
	for name, c := range map[string]struct {
		spec  string
		nodes []*corev1.Node
		fails bool
	}{
		"its Node has another name":   {inherits, []*corev1.Node{readyNode("w"), readyNode("cp1", controlPlaneRole+"=")}, true},
		"its Node is gone":            {inherits, []*corev1.Node{readyNode("w")}, true},
		"k0s, with an unowned Node":   {inherits, []*corev1.Node{ready(node("w"), k0s), ready(node("cp1", controlPlaneRole+"=true"), k0s)}, true},
		"k0s, as the Nodes show":      {inherits, []*corev1.Node{ready(node("w"), k0s), ready(node("unlisted"), k0s)}, false},
		"k0s, as the file says":       {inherits + "k0s: {}, ", []*corev1.Node{readyNode("w")}, false},
		"it would get no keys anyway": {"", []*corev1.Node{readyNode("w")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			file := "spec: {" + c.spec + "hosts: [{role: controller, hostname: cp-1, ssh: {address: c}}, {role: worker, hostname: w, ssh: {address: w}}]}"
			if p := planFile(t, file, c.nodes, plan.Options{APIOnly: true}); c.fails {
				require.Contains(t, failures(p), `host cp-1: plan: no Node is named "cp-1"`)
			} else {
				require.Empty(t, p.Failures)
			}
		})
	}
}

func TestWithheldKeysAreNamed(t *testing.T) {
	const file = `{metadata: {name: x}, spec: {groups: [{name: all, nodes: ["*"], labels: [k=group, free=1]}],
		hosts: [{hostname: a}, {ssh: {address: alias}, labels: [k=own]}]}}`
	unowned := node("b", "dropped=1")
	unowned.Annotations["record.nodectl/x"] = `{"version":1,"labels":{"dropped":"1"}}`
	nodes := []*corev1.Node{node("a"), unowned}

	p := planFile(t, file, nodes, plan.Options{APIOnly: true})
	require.Contains(t, failures(p), "node b: plan: not changing label k, because this may be the Node of host alias")
	require.Equal(t, map[string]string{"dropped": "1", "free": "1"}, applied(p)[1].Labels)
	require.Contains(t, failures(planFile(t, file, nodes, plan.Options{APIOnly: true, Prune: true})), "not changing label dropped, label k,")
}

func TestGroupMayNotDropItsHostSettings(t *testing.T) {
	const file = `spec: {k0s: {version: v1.34.3+k0s.0}, groups: [{name: gpu, %s, installFlags: [--debug], labels: [k=v]}],
		hosts: [{role: controller, ssh: {address: c}}, {role: worker, ssh: {address: w}, groups: [%s]}]}`
	nodes, options := []*corev1.Node{readyNode("w", "pool=gpu"), readyNode("unlisted")}, plan.Options{APIOnly: true}
	for _, picks := range []string{"nodes: [w]", "selector: pool=gpu"} {
		p := planFile(t, fmt.Sprintf(file, picks, ""), nodes, options)
		require.Regexp(t, `node w: plan: group gpu selects it.*installFlags.*add groups: \[gpu\] to its host`, failures(p))
		require.Len(t, p.Changed(), 1, "its labels still arrive")
		require.Empty(t, planFile(t, fmt.Sprintf(file, picks, "gpu"), nodes, options).Failures)
	}
	require.Regexp(t, `node unlisted: .*add a host`, failures(planFile(t, fmt.Sprintf(file, "nodes: [unlisted]", ""), nodes, options)))

	controller := member("c")
	controller.Nodeless, controller.Controller, controller.Version = true, true, "v1.34.3+k0s.0"
	joining := planFile(t, fmt.Sprintf(file, "nodes: [w]", ""), nodes[1:], plan.Options{}, controller, empty("w"))
	require.Contains(t, failures(joining), "node w: plan: group gpu selects it")
	require.True(t, joining.Refused, "the host would be installed without the flags")
}

func TestOnlyAdmitLiftsTheGate(t *testing.T) {
	cluster := load(t, "spec: {hosts: [{ssh: {address: a}, labels: {install: [pool=a]}}]}")
	gated := withNoSchedule(node("a"), plan.Gate().Name)
	p := plan.Build(cluster, observe(cluster, []*corev1.Node{gated}), plan.Options{APIOnly: true})
	require.False(t, p.Pending())
	require.Contains(t, fmt.Sprint(p.Notices), "still has the taint nodectl/joining")

	planner := plan.NewPlanner(cluster, plan.Options{})
	planner.Admit = true
	n, err := planner.Node(gated, cluster.Hosts[0])
	require.NoError(t, err)
	require.Equal(t, map[config.Key]string{label("pool"): "a"}, plan.Values(n.After))
}
