package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Roster knows which host each Node belongs to, so it can plan Nodes one by one
// as they change. It is valid until a Node is added, deleted or changes its addresses.
type Roster struct {
	b       *builder
	planner Planner
}

// NewRoster matches hosts to Nodes without connecting to any host.
func NewRoster(cluster *config.Cluster, nodes []*corev1.Node, options Options) *Roster {
	b := newBuilder(cluster, Snapshot{Nodes: nodes}, options)
	return &Roster{b, NewPlanner(cluster, options).withUnmatched(b.unmatchedHosts())}
}

// Host returns the host that a Node belongs to, if any.
func (r *Roster) Host(node *corev1.Node) *config.Host {
	if host := r.b.owners[node.Name]; host != nil {
		return host.Host
	}
	return nil
}

// Node plans a Node. A Node that is out of scope gets no changes.
func (r *Roster) Node(node *corev1.Node) (*Node, error) {
	host := r.Host(node)
	unchanged := &Node{Node: node, Host: host}
	if !r.b.Limit.takes(r.b.scope.matching(host, node)) || host != nil && host.Reset {
		return unchanged, nil
	}
	if err := r.b.unmatched[r.b.owners[node.Name]]; err != nil {
		return unchanged, err
	}
	return r.planner.Node(node, host)
}

// MarkLastWorkers makes the planned NoSchedule taints need consent if the file leaves no running worker that accepts pods.
// It looks at the plans of all Nodes, so that the workers can't be tainted a few at a time.
func (r *Roster) MarkLastWorkers(planned []*Node, all []*corev1.Node) {
	markLastWorkers(planned, all, func(node *corev1.Node) bool {
		// A taint that the file removes still counts, because that removal may wait for consent.
		if !acceptsPods(node) {
			return false
		}
		n, _ := r.Node(node) // A Node whose plan fails has no changes.
		return !slices.ContainsFunc(n.Changes, func(c Change) bool { return c.setsTaint(corev1.TaintEffectNoSchedule) })
	})
}
