package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/nodectl/nodectl/config"
)

// Effect is what a plan does to a pod.
type Effect string

// The effects.
const (
	// Evicted pods don't tolerate a new NoExecute taint, or only for a time.
	Evicted Effect = "evicted"
	// Unscheduled pods belong to a DaemonSet that no longer selects their Node.
	Unscheduled Effect = "removed"
	// Stranded pods keep running, but could not be scheduled on any Node again.
	Stranded Effect = "stranded"
)

// Impact is what the plan's Node changes and drains do to pods.
type Impact struct {
	Pods []PodImpact
	// Unscheduling names the Nodes that lose DaemonSet pods, or may lose them if the pods are unknown.
	Unscheduling []string
	// Checked says that a taint could evict pods, and that the pods were read.
	Checked bool
	// Unknown is why the pods could not be read.
	Unknown error
	// Forbidden says that the reason is a lack of rights, which trying again wouldn't fix.
	Forbidden bool
}

// PodImpact is one affected pod.
type PodImpact struct {
	// Pod is namespace/name.
	Pod    string
	Node   string
	Effect Effect
	// After is how long an evicted pod tolerates the taint.
	After time.Duration
}

// Assessor works out the impact from DaemonSets and pods that it is given one by one.
type Assessor struct {
	changed map[string]*Node
	// future holds every Node as it will be.
	future []*corev1.Node
	// leaving holds, by Node, the DaemonSets that stop selecting it.
	leaving map[string][]types.UID
	// placeable caches, by constraint, whether any future Node meets it.
	placeable map[string]bool
	pods      []PodImpact
}

// NewAssessor assesses the changed Nodes, among all Nodes of the cluster.
func NewAssessor(changed []*Node, all []*corev1.Node) *Assessor {
	a := &Assessor{changed: map[string]*Node{}, leaving: map[string][]types.UID{}, placeable: map[string]bool{}}
	for _, n := range changed {
		a.changed[n.Name] = n
	}
	for _, node := range all {
		if n := a.changed[node.Name]; n != nil {
			node = n.After
		}
		a.future = append(a.future, node)
	}
	return a
}

// NeedsDaemonSets reports whether any label changes.
func (a *Assessor) NeedsDaemonSets() bool {
	for _, n := range a.changed {
		if slices.ContainsFunc(n.Changes, func(c Change) bool { return c.Kind == config.Label }) {
			return true
		}
	}
	return false
}

// DaemonSet notes the Nodes that a DaemonSet stops selecting.
func (a *Assessor) DaemonSet(set *appsv1.DaemonSet) {
	required := affinityOf(set)
	for name, n := range a.changed {
		if fits(required, n.Node) && !fits(required, n.After) {
			a.leaving[name] = append(a.leaving[name], set.UID)
		}
	}
}

// Unscheduling returns the label changes to leave out so that every DaemonSet that selects the Node still does.
func (n *Node) Unscheduling(sets []*appsv1.DaemonSet) []Change {
	var selecting []nodeaffinity.RequiredNodeAffinity
	for _, set := range sets {
		if required := affinityOf(set); fits(required, n.Node) {
			selecting = append(selecting, required)
		}
	}
	losesPods := func(node *corev1.Node) bool {
		return slices.ContainsFunc(selecting, func(required nodeaffinity.RequiredNodeAffinity) bool { return !fits(required, node) })
	}
	if !losesPods(n.result()) {
		return nil
	}
	// Each change is tried on top of those that were accepted, since two that are safe alone may not be safe together.
	var unsafe []Change
	node := n.Node
	for _, change := range n.Changes {
		if next := With(node, change); losesPods(next) {
			unsafe = append(unsafe, change)
		} else {
			node = next
		}
	}
	return unsafe
}

func affinityOf(set *appsv1.DaemonSet) nodeaffinity.RequiredNodeAffinity {
	return nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: set.Spec.Template.Spec})
}

// Nodes names the Nodes whose pods may be affected. A new label alone affects none, unless a DaemonSet avoids it.
func (a *Assessor) Nodes() []string {
	risky := func(c Change) bool { return c.evicts() || c.Kind == config.Label && c.Op != Add }
	return filter(slices.Sorted(maps.Keys(a.changed)), func(name string) bool {
		return len(a.leaving[name]) > 0 || slices.ContainsFunc(a.changed[name].Changes, risky)
	})
}

// Pod assesses one pod.
func (a *Assessor) Pod(pod *corev1.Pod) {
	n := a.changed[pod.Spec.NodeName]
	if n == nil || !running(pod) {
		return
	}
	impact := PodImpact{Pod: pod.Namespace + "/" + pod.Name, Node: n.Name}
	owner := metav1.GetControllerOfNoCopy(pod)
	switch after, evicted := eviction(pod, n.Changes); {
	case owner != nil && slices.Contains(a.leaving[n.Name], owner.UID):
		impact.Effect = Unscheduled
	case evicted:
		impact.Effect, impact.After = Evicted, after
	case (owner == nil || owner.Kind != "DaemonSet") && a.stranded(pod, n):
		impact.Effect = Stranded
	default:
		return
	}
	a.pods = append(a.pods, impact)
}

// Impact returns the result. The error is why the DaemonSets or pods could not all be read.
func (a *Assessor) Impact(unknown error) Impact {
	if unknown != nil {
		return Impact{Unscheduling: slices.Sorted(maps.Keys(a.leaving)), Unknown: unknown}
	}
	slices.SortFunc(a.pods, func(x, y PodImpact) int { return cmp.Or(cmp.Compare(x.Effect, y.Effect), cmp.Compare(x.Pod, y.Pod)) })
	impact := Impact{Pods: slices.Compact(a.pods)}
	for _, n := range a.changed {
		impact.Checked = impact.Checked || slices.ContainsFunc(n.Changes, Change.evicts)
	}
	for _, pod := range impact.Pods {
		if pod.Effect == Unscheduled {
			impact.Unscheduling = append(impact.Unscheduling, pod.Node)
		}
	}
	slices.Sort(impact.Unscheduling)
	impact.Unscheduling = slices.Compact(impact.Unscheduling)
	return impact
}

func (a *Assessor) stranded(pod *corev1.Pod, n *Node) bool {
	var affinity *corev1.NodeAffinity
	if pod.Spec.Affinity != nil {
		affinity = pod.Spec.Affinity.NodeAffinity
	}
	if affinity == nil && len(pod.Spec.NodeSelector) == 0 {
		return false
	}
	required := nodeaffinity.GetRequiredNodeAffinity(pod)
	if !fits(required, n.Node) || fits(required, n.After) {
		return false
	}
	constraint := fmt.Sprint(pod.Spec.NodeSelector, affinity)
	placeable, known := a.placeable[constraint]
	if !known {
		placeable = slices.ContainsFunc(a.future, func(node *corev1.Node) bool { return fits(required, node) })
		a.placeable[constraint] = placeable
	}
	return !placeable
}

// fits reports whether a Node meets an affinity. A malformed one matches nothing, as in the scheduler.
func fits(required nodeaffinity.RequiredNodeAffinity, node *corev1.Node) bool {
	matched, _ := required.Match(node)
	return matched
}

func (c Change) evicts() bool { return c.setsTaint(corev1.TaintEffectNoExecute) }

// eviction reports whether the changes evict a pod, and when. As in the taint eviction
// controller, the first toleration that matches a taint counts, and the shortest time wins.
func eviction(pod *corev1.Pod, changes []Change) (after time.Duration, evicted bool) {
	var times []time.Duration
	for _, change := range filter(changes, Change.evicts) {
		taint := corev1.Taint{Key: change.Name, Value: change.New, Effect: corev1.TaintEffectNoExecute}
		i := slices.IndexFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, true) })
		if i < 0 {
			return 0, true
		}
		if seconds := pod.Spec.Tolerations[i].TolerationSeconds; seconds != nil {
			times = append(times, time.Duration(max(*seconds, 0))*time.Second)
		}
	}
	if len(times) == 0 {
		return 0, false
	}
	return slices.Min(times), true
}
