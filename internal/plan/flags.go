package plan

import (
	"fmt"
	"slices"

	"github.com/nodectl/nodectl/config"
)

// EditFlags changes the labels and taints that the kubelet registers with.
// It comes before the Node's patch, so that no start of the kubelet in between can undo that.
type EditFlags struct{}

func (EditFlags) spec(h *Host) Spec {
	edit := line(Update, "edit the kubelet's flags, with no restart")
	for _, change := range h.Flags {
		if change.Reason == Pruned {
			edit = edit.asking("prunes install keys on %s")
		} else if change.Reason == TakenOver && edit.Consent == "" {
			edit = edit.asking("takes over another file's install keys on %s")
		}
	}
	return Spec{Kind: "flags", Lines: []Line{edit}, Unasked: true, Light: true}
}

// planFlags brings a registered host's kubelet flags into line with its Node's plan.
func (b *builder) planFlags(host *Host, n *Node) {
	switch changes, err := FlagChanges(host.Facts.Flags, n), host.Facts.FlagsErr; {
	case err == nil:
		if host.Flags = b.withDroppedFlags(host, n, changes); len(host.Flags) > 0 {
			host.add(WriteFlags, EditFlags{})
		}
	case len(n.Rules.Install) > 0:
		b.fail(HostSubject(host.Host), fmt.Errorf("install can't be used, because %w: use apply, which works on any cluster", err))
	case len(changes) > 0:
		b.fail(HostSubject(host.Host), fmt.Errorf("its kubelet's flags will put %s back at the next start: change them by hand, because %w", Keys(changes), err))
	}
}

// withDroppedFlags adds the changes for install keys that have left the file. Pruning a key replaces any other change to it.
func (b *builder) withDroppedFlags(host *Host, n *Node, changes []Change) []Change {
	dropped, err := n.droppedFlags(host.Facts)
	if err != nil && (b.Prune || b.Own) {
		b.fail(HostSubject(host.Host), err)
	} else if err != nil {
		b.notice(HostSubject(host.Host), "%v", err)
	}
	pruned, rest := filter(dropped, func(c Change) bool { return c.Reason == Pruned }), filter(dropped, func(c Change) bool { return c.Reason != Pruned })
	changes = slices.Concat(pruned, changes, rest)
	slices.SortStableFunc(changes, func(a, b Change) int { return a.Compare(b.Key) })
	return slices.CompactFunc(changes, func(a, b Change) bool { return a.Key == b.Key })
}

// AdmissionFlags returns the changes that finish a join. They set each install key again, so that the host notes it as this file's.
func AdmissionFlags(flags map[config.Key]string, n *Node) []Change {
	return slices.Concat(installChanges(nil, n.Rules), FlagChanges(flags, n))
}

// FlagChanges compares the labels and taints in a kubelet's flags with the plan for its Node.
func FlagChanges(flags map[config.Key]string, n *Node) []Change {
	changes := installChanges(flags, n.Rules)
	for key, have := range flags {
		applied := config.Find(n.Rules.Apply, key)
		switch {
		case key == Gate() && n.planner.Admit:
			changes = append(changes, Change{Key: key, Op: Delete, Reason: Registering})
		case !config.Reasserted(key) || names(n.Rules.Install, key):
		case applied != nil && applied.Value != have:
			changes = append(changes, Change{Key: key, Op: Update, Old: have, New: applied.Value, Reason: WouldRevert})
		case deletes(n.Rules, key) || slices.ContainsFunc(n.Changes, func(c Change) bool { return c.Key == key && c.Op == Delete }):
			changes = append(changes, Change{Key: key, Op: Delete, Old: have, Reason: WouldRevert})
		}
	}
	sortChanges(changes)
	return changes
}

func installChanges(flags map[config.Key]string, rules config.Rules) []Change {
	var changes []Change
	for _, entry := range rules.Install {
		have, present := flags[entry.Key]
		if change, differs := set(entry.Key, entry.Value, have, present); differs {
			changes = append(changes, change)
		}
	}
	return changes
}
