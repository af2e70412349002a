package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

const renamedFile = "{metadata: {name: new}, spec: {hosts: [{hostname: a, labels: [kept=1]}]}}"

// nodesOfOldFile returns Nodes as the file left them under its earlier metadata.
func nodesOfOldFile(t *testing.T, metadata string) []*corev1.Node {
	file := "{metadata: {" + metadata + "}, spec: {hosts: [{hostname: a, labels: [kept=1, dropped=1]}, {hostname: b, labels: [dropped=1]}]}}"
	return applied(planFile(t, file, []*corev1.Node{node("a"), node("b")}, plan.Options{}))
}

func TestRecordsUnderOtherNamesGetOneNotice(t *testing.T) {
	nodes := nodesOfOldFile(t, "name: old")
	p := planFile(t, renamedFile, nodes, plan.Options{})
	require.False(t, p.Pending())
	require.Len(t, p.Notices, 1)
	require.Regexp(t, `old \(2 Nodes\).*--take-over`, p.Notices[0].Message)

	for _, n := range nodes {
		n.Labels = nil
	}
	require.Empty(t, planFile(t, "{metadata: {name: new}, spec: {hosts: [{hostname: a}]}}", nodes, plan.Options{}).Notices, "the records hold no key any more")
}

func TestTakeOver(t *testing.T) {
	for name, metadata := range map[string]string{"old": "name: old", "old name": "name: old name", "nodectl/record": ""} {
		nodes, options := nodesOfOldFile(t, metadata), plan.Options{TakeOver: name}
		p := planFile(t, renamedFile, nodes, options)
		require.Equal(t, []string{"takes over another file's keys on 2 Nodes"}, p.Consent())
		require.Empty(t, p.Notices)
		require.Equal(t, "label dropped", plan.Keys(p.Nodes[1].Leftovers))
		require.JSONEq(t, `{"version":1,"labels":{"kept":"1","dropped":"1"}}`, p.Nodes[0].After.Annotations["record.nodectl/new"])

		options.Prune = true
		pruned := applied(planFile(t, renamedFile, nodes, options))
		require.Equal(t, map[string]string{"kept": "1"}, pruned[0].Labels)
		require.Empty(t, pruned[1].Labels)

		again := planFile(t, renamedFile, pruned, options)
		require.False(t, again.Pending())
		require.Empty(t, again.Failures)
		require.True(t, planFile(t, renamedFile, pruned, plan.Options{TakeOver: "typo"}).Refused)
	}
}

func TestTakeOverThatCannotBeDoneFails(t *testing.T) {
	nodes := nodesOfOldFile(t, "name: old")
	for refusal, c := range map[string]struct{ file, name string }{
		"needs metadata.name":         {"spec: {hosts: [{hostname: a}]}", "old"},
		"is this file's own name":     {renamedFile, "new"},
		"no Node has a record of olf": {renamedFile, "olf"},
	} {
		p := planFile(t, c.file, nodes, plan.Options{TakeOver: c.name})
		require.True(t, p.Refused, refusal)
		require.Contains(t, failures(p), refusal)
	}

	for _, annotation := range []string{"record.nodectl/new", "record.nodectl/old"} {
		nodes := nodesOfOldFile(t, "name: old")
		nodes[1].Annotations[annotation] = "{"
		p := planFile(t, renamedFile, nodes, plan.Options{TakeOver: "old"})
		require.Contains(t, failures(p), "node b: plan: can't take over")
		require.Len(t, p.Changed(), 1)
	}
}
