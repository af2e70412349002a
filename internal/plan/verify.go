package plan

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
)

// Started returns the hosts whose Node the run adds or whose kubelet it restarts.
func (p *Plan) Started() Hosts {
	return p.Hosts.Where(func(h *Host) bool { return (h.starts() || Has[Admit](h)) && !h.Facts.Nodeless })
}

// Verify checks the Nodes of the started hosts at the end of a run. The other Nodes were checked in the replies to their patches.
func (p *Plan) Verify(started Hosts, nodes []*corev1.Node) []Failure {
	var failures []Failure
	index, planner := NewIndex(nodes), NewPlanner(p.cluster, Options{})
	for _, host := range started {
		if err := verifyHost(host, index, planner); err != nil {
			failures = append(failures, Failure{Subject: HostSubject(host.Host), Err: err})
		}
	}
	// The plan couldn't check the groups while Nodes were yet to join.
	if p.AddsNodes() && !p.limited {
		for _, group := range p.cluster.Groups {
			if err := CheckGroup(group, nodes); err != nil {
				failures = append(failures, Failure{Subject: GroupSubject(group), Err: err})
			}
		}
	}
	return failures
}

func verifyHost(host *Host, index Index, planner Planner) error {
	node, err := index.Find(host.Host, host.Facts)
	if err != nil {
		return err
	}
	n, err := planner.Node(node, host.Host)
	if err == nil && len(n.Changes) > 0 {
		return errors.New("something undid " + Keys(n.Changes) + " on its Node during the run")
	}
	return err
}
