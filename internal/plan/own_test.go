package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestOwnLeavesAnotherFileItsKeys(t *testing.T) {
	const dropped = "{metadata: {name: new}, spec: {hosts: [{hostname: a}]}}"
	nodes := applied(planFile(t, renamedFile, nodesOfOldFile(t, "name: old"), plan.Options{Own: true}))
	require.JSONEq(t, `{"version":1,"labels":{"kept":"1"}}`, nodes[0].Annotations["record.nodectl/new"])
	require.False(t, planFile(t, dropped, nodes, plan.Options{Prune: true}).Pending(), "the other file still wants the key")
}

func TestOwnFailsOnAnUnreadableRecord(t *testing.T) {
	damaged := node("a", "kept=1")
	damaged.Annotations = map[string]string{"record.nodectl/new": "{"}
	p := planFile(t, renamedFile, []*corev1.Node{damaged}, plan.Options{Own: true})
	require.False(t, p.Pending())
	require.Contains(t, failures(p), "is unreadable")
}

func TestOwnInstallKeys(t *testing.T) {
	facts := member("a")
	facts.Flags = map[config.Key]string{label("named"): "1", label("foreign"): "1"}
	flags := func(labels string, options plan.Options) []plan.Change {
		cluster := load(t, "{metadata: {name: f}, spec: {hosts: [{ssh: {address: a}, labels: {install: ["+labels+"]}}]}}")
		p := plan.Build(cluster, observe(cluster, []*corev1.Node{node("a")}, facts), options)
		require.Empty(t, p.Failures)
		return p.Hosts[0].Flags
	}
	require.Empty(t, flags("named=1", plan.Options{}))
	require.Empty(t, flags("", plan.Options{Prune: true}))

	owned := flags("named=1", plan.Options{Own: true})
	require.Equal(t, facts.Flags, plan.Edited(facts.Flags, owned))
	facts.InstallNote = plan.EditedInstallNote("", "f", owned)
	require.Empty(t, flags("named=1", plan.Options{Own: true}))
	require.Equal(t, []plan.Change{{Key: label("named"), Op: plan.Delete, Old: "1", Reason: plan.Pruned}}, flags("", plan.Options{Prune: true}))
}

func TestGroupWithNoLabel(t *testing.T) {
	const file = "spec: {groups: [{name: g, noLabel: true, labels: [k=v]}], hosts: [{hostname: a, groups: [g]}]}"
	for _, before := range []*corev1.Node{node("a"), node("a", "group.nodectl/g=true")} {
		require.Equal(t, map[string]string{"k": "v"}, applied(planFile(t, file, []*corev1.Node{before}, plan.Options{}))[0].Labels)
	}
}
