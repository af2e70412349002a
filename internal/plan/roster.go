package plan

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Roster knows which host each Node belongs to, and so can plan Nodes one by
// one as they change. It holds until a Node comes, goes or changes its addresses.
type Roster struct {
	b       *builder
	planner Planner
}

// NewRoster matches hosts to Nodes without looking at any host.
func NewRoster(cluster *config.Cluster, nodes []*corev1.Node, options Options) *Roster {
	b := newBuilder(cluster, Observed{Nodes: nodes}, options)
	return &Roster{b, NewPlanner(cluster, options).doubting(b.doubted())}
}

// Host returns the host that a Node belongs to, if any.
func (r *Roster) Host(node *corev1.Node) *config.Host {
	if host := r.b.owners[node.Name]; host != nil {
		return host.Host
	}
	return nil
}

// Node plans a Node. One that is out of scope gets no changes.
func (r *Roster) Node(node *corev1.Node) (*Node, error) {
	host := r.Host(node)
	idle := &Node{Node: node, Host: host}
	if !r.b.Limit.Takes(r.b.cluster, host, node) || host != nil && host.Reset {
		return idle, nil
	}
	if err := r.b.unmatched[r.b.owners[node.Name]]; err != nil {
		return idle, err
	}
	return r.planner.Node(node, host)
}
