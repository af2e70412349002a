package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// isControlPlaneKey reports whether a label or taint of this name marks a control-plane Node.
func isControlPlaneKey(name string) bool {
	return name == RolePrefix+"control-plane" || name == RolePrefix+"master"
}

func hasControlPlaneTaint(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return isControlPlaneKey(t.Key) })
}

func isControlPlane(node *corev1.Node) bool {
	return hasControlPlaneTaint(node) || slices.ContainsFunc(Roles(node), func(role string) bool { return isControlPlaneKey(RolePrefix + role) })
}

// acceptsPods reports whether a pod with no tolerations could be scheduled on the Node.
func acceptsPods(node *corev1.Node) bool {
	repels := func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	return !node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, repels)
}

// runningWorkers returns the Ready workers that have finished joining.
// In a cluster with none, the controllers that run ordinary pods count as workers.
func runningWorkers(nodes []*corev1.Node) []*corev1.Node {
	running := filter(nodes, func(node *corev1.Node) bool { return Ready(node) && !Gated(node) && !hasControlPlaneTaint(node) })
	if workers := filter(running, func(node *corev1.Node) bool { return !isControlPlane(node) }); len(workers) > 0 {
		return workers
	}
	return running
}

// markLastWorkers makes a NoSchedule taint need consent on each planned worker beside which no other running worker
// will accept pods. The mark stays with the Node's planner, so it also holds for the new plan after a conflict.
func markLastWorkers(planned []*Node, all []*corev1.Node, willAccept func(*corev1.Node) bool) {
	workers, last := runningWorkers(all), map[string]bool{}
	if i := slices.IndexFunc(workers, willAccept); i >= 0 {
		last[workers[i].Name] = !slices.ContainsFunc(workers[i+1:], willAccept)
	} else {
		for _, worker := range workers {
			last[worker.Name] = true
		}
	}
	for _, n := range planned {
		n.planner.lastWorker = last[n.Name]
		n.markLastWorker()
	}
}

func (n *Node) markLastWorker() {
	for i, change := range n.Changes {
		n.Changes[i].LastWorker = n.planner.lastWorker && change.setsTaint(corev1.TaintEffectNoSchedule)
	}
}

func (c Change) setsTaint(effect corev1.TaintEffect) bool {
	return c.Kind == config.Taint && c.Op != Delete && c.Effect == string(effect)
}
