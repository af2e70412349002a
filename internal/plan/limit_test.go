package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

func limited(t *testing.T, file, limit string, nodes ...*corev1.Node) (names, failed string) {
	p := plan.Build(load(t, file), plan.Snapshot{Nodes: nodes}, plan.Options{Limit: strings.Split(limit, ",")})
	var taken []string
	for _, n := range p.Nodes {
		taken = append(taken, n.Name)
	}
	require.Equal(t, len(p.Failures) > 0, p.Refused, limit)
	return strings.Join(taken, " "), failures(p)
}

func TestLimitTakesRolesLabelsAndExclusions(t *testing.T) {
	const file = `spec: {groups: [{name: gpu}], hosts: [{hostname: c1, role: controller+worker}, {hostname: w1, role: worker, groups: [gpu]},
		{hostname: w2, role: worker, labels: [example.com/rack=r2]}]}`
	nodes := []*corev1.Node{node("c1", "zone=eu-a"), node("w1", "zone=eu-b"), node("w2", "zone=us-a", "spot="), node("x1"), node("x2", plan.RolePrefix+"control-plane=")}
	for limit, want := range map[string]string{
		"worker": "w1 w2 x1", "controller": "c1 x2", "controller+worker": "c1",
		"zone=eu-a": "c1", "zone=eu-*": "c1 w1", "spot=": "w2", "example.com/rack=r2": "w2",
		"!gpu": "c1 w2 x1 x2", "!controller,!x*": "w1 w2", "worker,!zone=us-a": "w1 x1", "!w1,w*": "w2", "c1,!w1": "c1",
	} {
		names, failed := limited(t, file, limit, nodes...)
		require.Equal(t, want, names, limit)
		require.Equal(t, "[]", failed, limit)
	}
	for limit, want := range map[string]string{
		"!w3": "--limit !w3 matches no", "worker,!zone=EU-A": "--limit !zone=EU-A matches no", "!": "--limit ! matches no",
		"single": "--limit single matches no", "work*": "--limit work* matches no", "gpu,!w1": "leaves nothing",
	} {
		_, failed := limited(t, file, limit, nodes...)
		require.Contains(t, failed, want, limit)
	}
}

func TestANameWinsOverARole(t *testing.T) {
	const hosts = `{hostname: a, role: worker}, {hostname: b, role: worker`
	for file, want := range map[string]string{
		`spec: {groups: [{name: worker}], hosts: [` + hosts + `, groups: [worker]}]}`: "b",
		`spec: {hosts: [` + hosts + `}, {hostname: worker}]}`:                         "worker",
		`spec: {hosts: [` + hosts + `}]}`:                                             "worker",
	} {
		nodes := []*corev1.Node{node("a"), node("b"), node(strings.Replace(want, "b", "c", 1))}
		names, _ := limited(t, file, "worker", nodes...)
		require.Equal(t, want, names, file)
	}
}

func TestAnExclusionNeverMissesAHostWhoseNodeIsUnknown(t *testing.T) {
	cluster := load(t, "spec: {hosts: [{ssh: {address: a}}, {ssh: {address: b}}, {ssh: {address: behind-nat}}]}")
	snapshot := plan.Snapshot{Nodes: []*corev1.Node{node("a"), node("b", "db=1"), node("c", "db=1")}}
	require.Contains(t, failures(plan.Select(cluster, snapshot, plan.Limit{"!db=1"})), "host behind-nat: plan: --limit may exclude its Node")
	require.Equal(t, "host a", plan.Select(cluster, snapshot, plan.Limit{"!db=1", "!behind-nat"}).Hosts.String())
	require.True(t, plan.Select(cluster, observe(cluster, nil), plan.Limit{"!db=1"}).Refused, "the Nodes are unknown")
}
