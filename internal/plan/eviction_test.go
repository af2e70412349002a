package plan_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

// drainOf plans the maintenance of Node a, with these drain options.
func drainOf(t *testing.T, options string, a *corev1.Node, budgets []policyv1.PodDisruptionBudgetStatus, pods ...*corev1.Pod) *plan.Plan {
	cluster := load(t, "spec: {options: {drain: {"+options+"}}, hosts: [{hostname: a, maintenance: true}]}")
	p := plan.Build(cluster, plan.Snapshot{Nodes: []*corev1.Node{ready(a, "v1.34.3")}}, plan.Options{})
	assessor := plan.NewDrainAssessor(p)
	for i, status := range budgets {
		assessor.Budget(&policyv1.PodDisruptionBudget{
			Namespace: "ns", Name: string(rune('x' + i)),
			Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}, Status: status,
		})
	}
	for _, pod := range pods {
		assessor.Pod(pod)
	}
	assessor.Finish(nil)
	return p
}

func podOf(name, owner string, edits ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{Namespace: "ns", Name: name, Spec: corev1.PodSpec{NodeName: "a"}}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	if owner != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: owner, Controller: new(true)}}
	}
	for _, edit := range edits {
		edit(pod)
	}
	return pod
}

func TestThePlanShowsWhatADrainLoses(t *testing.T) {
	emptyDir := func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
	}
	pods := []*corev1.Pod{
		podOf("bare", ""), podOf("cache", "ReplicaSet", emptyDir), podOf("web", "ReplicaSet"), podOf("agent", "DaemonSet", emptyDir),
		podOf("finished", "", func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }),
		podOf("elsewhere", "", func(pod *corev1.Pod) { pod.Spec.NodeName = "b" }),
	}
	p := drainOf(t, "", node("a"), nil, pods...)
	require.Equal(t, []plan.PodImpact{{Pod: "ns/cache", Node: "a", Effect: plan.DataLost}, {Pod: "ns/bare", Node: "a", Effect: plan.Lost}}, p.Impact.Pods)
	require.False(t, p.Refused)
	require.Empty(t, drainOf(t, "podSelector: app=other", node("a"), nil, pods...).Impact.Pods)
	for option, pod := range map[string]string{"force": "bare", "deleteEmptyDirData": "cache", "ignoreDaemonSets": "agent"} {
		require.Regexp(t, "pod ns/"+pod+": .*drain."+option, failures(drainOf(t, option+": false", node("a"), nil, pods...)))
	}
	plan.NewDrainAssessor(p).Finish(errors.New("forbidden"))
	require.Contains(t, p.Consent(), "has an impact that couldn't be read")
}

func TestABudgetThatAllowsNoDisruptionRefusesThePlan(t *testing.T) {
	type statuses = []policyv1.PodDisruptionBudgetStatus
	var (
		spare    = statuses{{ExpectedPods: 3, CurrentHealthy: 3, DesiredHealthy: 2, DisruptionsAllowed: 1}}
		never    = statuses{{ExpectedPods: 2, CurrentHealthy: 2, DesiredHealthy: 2}}
		notNow   = statuses{{ExpectedPods: 3, CurrentHealthy: 2, DesiredHealthy: 2}}
		web      = podOf("web", "ReplicaSet")
		unready  = podOf("web", "ReplicaSet", func(pod *corev1.Pod) { pod.Status.Conditions = nil })
		cordoned = node("a")
	)
	cordoned.Annotations[plan.DisruptionKey] = plan.CordonWord
	require.Contains(t, failures(drainOf(t, "", node("a"), never, web)), "PodDisruptionBudget ns/x: plan: it allows no disruption")
	require.True(t, drainOf(t, "", node("a"), notNow, web).Refused)
	require.True(t, drainOf(t, "", cordoned, never, web).Refused)
	require.Contains(t, failures(drainOf(t, "", node("a"), append(spare, spare...), web)), "more than one")

	require.False(t, drainOf(t, "", node("a"), spare, web).Refused)
	require.False(t, drainOf(t, "", node("a"), notNow, unready).Refused, "the API server evicts a pod that is not Ready")
	require.False(t, drainOf(t, "", cordoned, notNow, web).Refused, "an interrupted run must be able to go on")
	require.False(t, drainOf(t, "enabled: false", node("a"), never, web).Refused)
}
