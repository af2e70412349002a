package plan

import (
	"fmt"
	"slices"

	"github.com/nodectl/nodectl/config"
)

// risk is a kind of key change that needs consent.
type risk struct {
	// words says what the plan does. Its %s is a number of Nodes.
	words string
	in    func(Change) bool
	// onNewNodes says that it needs consent on a Node that joins in this run too.
	onNewNodes bool
}

func risks() []risk {
	return []risk{
		{"puts a NoExecute taint on %s", func(c Change) bool { return c.evicts() && c.Reason != Registering }, false},
		{"puts a NoSchedule taint on %s and leaves no running worker schedulable", func(c Change) bool { return c.LastWorker }, false},
		{"takes the control-plane taint off %s", func(c Change) bool { return c.Kind == config.Taint && c.Op == Delete && isControlPlaneKey(c.Name) }, false},
		{"prunes %s", func(c Change) bool { return c.Reason == Pruned }, true},
		{"overwrites another file's keys on %s", func(c Change) bool { return c.Owner != "" }, true},
		{"takes over another file's keys on %s", func(c Change) bool { return c.Reason == TakenOver }, true},
	}
}

// NeedsConsent reports whether the user must agree to the change first.
func (c Change) NeedsConsent() bool {
	return slices.ContainsFunc(risks(), func(r risk) bool { return r.in(c) })
}

// Consent lists what the user must agree to. It is empty if the plan runs without asking.
func (p *Plan) Consent() []string {
	var asks []string
	ask := func(nodes int, words string) {
		if nodes > 0 {
			asks = append(asks, fmt.Sprintf(words, Count(nodes, "Node")))
		}
	}
	for _, r := range risks() {
		existing := filter(p.Nodes, func(n *Node) bool { return slices.ContainsFunc(n.Changes, r.in) })
		joining := p.Hosts.Where(func(h *Host) bool { return r.onNewNodes && slices.ContainsFunc(h.Keys, r.in) })
		ask(len(existing)+len(joining), r.words)
	}
	ask(len(p.Impact.Unscheduling), "takes DaemonSet pods off %s")
	if p.Impact.Unknown != nil && !p.Impact.Forbidden {
		asks = append(asks, "has an impact that couldn't be read")
	}
	return slices.Concat(asks, p.hostConsent(), p.manifestConsent())
}

// Exceeds returns an error if this plan has a change that needs consent and the approved plan doesn't have it.
func (n *Node) Exceeds(approved *Node) error {
	for _, change := range n.Changes {
		same := func(c Change) bool { return c.Key == change.Key && c.New == change.New && c.NeedsConsent() }
		if change.NeedsConsent() && !slices.ContainsFunc(approved.Changes, same) {
			return fmt.Errorf("it changed after the plan was made, and the %s %s would now need consent: run again", change.Kind, change.Key)
		}
	}
	return nil
}
