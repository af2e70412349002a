package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

func TestLabelsThatUnscheduleOnlyTogether(t *testing.T) {
	has := func(key string) corev1.NodeSelectorTerm {
		return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpExists}}}
	}
	onAOrB := &appsv1.DaemonSet{}
	onAOrB.Spec.Template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{has("a"), has("b")}},
	}}
	for _, c := range []struct {
		node         *corev1.Node
		labels, held string
	}{
		{node("n", "a=1", "b=1"), "{delete: [a, b], apply: [c=1]}", "label b"},
		{node("n", "a=1"), "{delete: [a], apply: [b=1]}", ""},
	} {
		p := planFile(t, "spec: {hosts: [{hostname: n, labels: "+c.labels+"}]}", []*corev1.Node{c.node}, plan.Options{})
		require.Equal(t, c.held, plan.Keys(p.Changed()[0].Unscheduling([]*appsv1.DaemonSet{onAOrB})), c.labels)
	}
}
