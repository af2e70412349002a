package plan

import (
	"fmt"
	"slices"
)

// NeedsConsent reports whether a change may be made only when asked for.
func (c Change) NeedsConsent() bool {
	return c.evicts() && c.Reason != Registering || c.Reason == Pruned || c.Owner != ""
}

// Consent says what in the plan needs a yes. It is empty where the plan runs unasked.
func (p *Plan) Consent() []string {
	var asks []string
	ask := func(n int, format, noun string) {
		if n > 0 {
			asks = append(asks, fmt.Sprintf(format, Count(n, noun)))
		}
	}
	nodesWith := func(test func(Change) bool) int {
		return len(filter(p.Nodes, func(n *Node) bool { return slices.ContainsFunc(n.Changes, test) }))
	}
	installs := func(test func(*Host) bool) int { return len(p.Hosts.Where(test)) }
	ask(nodesWith(func(c Change) bool { return c.evicts() && c.Reason != Registering }), "puts a NoExecute taint on %s", "Node")
	ask(len(p.Impact.Unscheduling), "takes DaemonSet pods off %s", "Node")
	if p.Impact.Unknown != nil && !p.Impact.Forbidden {
		asks = append(asks, "has an impact that couldn't be read")
	}
	pruned, taken := func(c Change) bool { return c.Reason == Pruned }, func(c Change) bool { return c.Owner != "" }
	ask(nodesWith(pruned)+installs(func(h *Host) bool { return slices.ContainsFunc(h.Keys, pruned) }), "prunes %s", "Node")
	ask(nodesWith(taken)+installs(func(h *Host) bool { return slices.ContainsFunc(h.Keys, taken) }), "overwrites another file's keys on %s", "Node")
	return append(asks, p.hostConsent()...)
}

// Exceeds returns an error where the plan holds a change that needs consent, and the approved plan doesn't.
func (n *Node) Exceeds(approved *Node) error {
	for _, change := range n.Changes {
		same := func(c Change) bool { return c.Key == change.Key && c.New == change.New && c.NeedsConsent() }
		if change.NeedsConsent() && !slices.ContainsFunc(approved.Changes, same) {
			return fmt.Errorf("it changed after the plan was made, and the %s %s would now need consent: run again", change.Kind, change.Key)
		}
	}
	return nil
}
