package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// The effects of a drain that can't be undone.
const (
	// Lost pods have no controller that would start them again.
	Lost Effect = "lost"
	// DataLost pods start again elsewhere, without what their emptyDir volumes held.
	DataLost Effect = "dataLost"
)

// Drained names the Nodes that the plan drains. A drain passes over a Node that is not Ready.
func (p *Plan) Drained() (names []string) {
	for _, h := range p.Hosts {
		if h.Node != nil && Ready(h.Node) && h.AnyStep(func(s Step) bool { return s.Drain.Options != nil }) {
			names = append(names, h.NodeName)
		}
	}
	return names
}

// DrainAssessor works out what a plan's drains do, from budgets and then pods that it is given one by one.
type DrainAssessor struct {
	plan     *Plan
	drained  map[string]bool
	selector labels.Selector
	// budgets are kept by namespace and then by name.
	budgets map[string]map[string]budget
	pods    []PodImpact
	// obstacles holds why a drain would fail, by subject.
	obstacles map[string]error
}

type budget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

// NewDrainAssessor assesses the drains of a plan.
func NewDrainAssessor(p *Plan) *DrainAssessor {
	selector, _ := labels.Parse(p.cluster.Options.Drain.PodSelector) // The loader has checked it.
	drained := map[string]bool{}
	for _, name := range p.Drained() {
		drained[name] = true
	}
	return &DrainAssessor{plan: p, drained: drained, selector: selector, budgets: map[string]map[string]budget{}, obstacles: map[string]error{}}
}

// Budget notes a PodDisruptionBudget. One with a malformed selector covers no pod, as in the API server.
func (a *DrainAssessor) Budget(pdb *policyv1.PodDisruptionBudget) {
	if selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector); err == nil {
		if a.budgets[pdb.Namespace] == nil {
			a.budgets[pdb.Namespace] = map[string]budget{}
		}
		a.budgets[pdb.Namespace][pdb.Name] = budget{pdb, selector}
	}
}

// Pod assesses one pod.
func (a *DrainAssessor) Pod(pod *corev1.Pod) {
	if !running(pod) || !a.drained[pod.Spec.NodeName] || !a.selector.Matches(labels.Set(pod.Labels)) {
		return
	}
	options, name, owner := a.plan.cluster.Options.Drain, pod.Namespace+"/"+pod.Name, metav1.GetControllerOfNoCopy(pod)
	emptyDir := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
	switch {
	case owner != nil && owner.Kind == "DaemonSet":
		if !options.IgnoreDaemonSets {
			a.obstacles["pod "+name] = errors.New("it belongs to a DaemonSet, and drain.ignoreDaemonSets is false")
		}
		return
	case owner == nil && !options.Force:
		a.obstacles["pod "+name] = errors.New("it has no controller, and drain.force is false")
	case emptyDir && !options.DeleteEmptyDirData:
		a.obstacles["pod "+name] = errors.New("it has emptyDir data, and drain.deleteEmptyDirData is false")
	case owner == nil:
		a.pods = append(a.pods, PodImpact{Pod: name, Node: pod.Spec.NodeName, Effect: Lost})
	case emptyDir:
		a.pods = append(a.pods, PodImpact{Pod: name, Node: pod.Spec.NodeName, Effect: DataLost})
	}
	if pod.Status.Phase != corev1.PodPending { // The API server evicts those whatever their budget says.
		a.checkBudgets(pod, name)
	}
}

func (a *DrainAssessor) checkBudgets(pod *corev1.Pod, name string) {
	covering := filter(slices.Collect(maps.Values(a.budgets[pod.Namespace])), func(b budget) bool { return b.selector.Matches(labels.Set(pod.Labels)) })
	if len(covering) > 1 {
		a.obstacles["pod "+name] = errors.New("more than one PodDisruptionBudget covers it, so it can't be evicted: delete or narrow one")
	}
	if len(covering) != 1 || covering[0].allows(pod) {
		return
	}
	pdb, status := covering[0], covering[0].Status
	// The missing pods may be waiting for a Node that this run brings back or adds.
	if status.ExpectedPods > status.DesiredHealthy && (a.plan.Hosts.Any((*Host).disrupted) || a.plan.AddsNodes()) {
		return
	}
	a.obstacles["PodDisruptionBudget "+pdb.Namespace+"/"+pdb.Name] = fmt.Errorf(
		"it allows no disruption (%d of its pods are healthy, and it needs %d), so a drain would not finish: add replicas, fix its pods, or loosen it",
		status.CurrentHealthy, status.DesiredHealthy)
}

// allows follows the API server, which evicts a pod that is not Ready without using up the budget.
func (b budget) allows(pod *corev1.Pod) bool {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
	always := b.Spec.UnhealthyPodEvictionPolicy != nil && *b.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow
	return b.Status.DisruptionsAllowed > 0 || !ready && (always || b.Status.DesiredHealthy > 0 && b.Status.CurrentHealthy >= b.Status.DesiredHealthy)
}

// Finish adds the result to the plan, and refuses it if a drain would fail. The error is why the budgets or pods could not all be read.
func (a *DrainAssessor) Finish(unknown error) {
	p := a.plan
	slices.SortFunc(a.pods, func(x, y PodImpact) int { return cmp.Or(cmp.Compare(x.Effect, y.Effect), cmp.Compare(x.Pod, y.Pod)) })
	p.Impact.Pods = append(p.Impact.Pods, slices.Compact(a.pods)...)
	if unknown != nil {
		p.Impact.Unknown, p.Impact.Forbidden = errors.Join(p.Impact.Unknown, unknown), false
	}
	for _, subject := range slices.Sorted(maps.Keys(a.obstacles)) {
		p.Refuse(subject, a.obstacles[subject])
	}
}

// lostPods returns the pods that are gone for good after the plan.
func (i Impact) lostPods() []PodImpact {
	return filter(i.Pods, func(pod PodImpact) bool { return pod.Effect == Lost })
}

// running reports whether a pod is one that a drain or a taint could still stop.
func running(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return !static && pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}
