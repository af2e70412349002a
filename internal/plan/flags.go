package plan

import (
	"fmt"
	"slices"

	"github.com/nodectl/nodectl/config"
)

// EditFlags changes the labels and taints that the kubelet registers with.
// It comes before the Node's patch, so that no start of the kubelet in between can undo that.
type EditFlags struct{}

func (EditFlags) spec(*Host) Spec {
	return Spec{Kind: "flags", Lines: []Line{line(Update, "edit the kubelet's flags, with no restart")}, Unasked: true, Light: true}
}

// planFlags brings a registered host's kubelet flags into line with its Node's plan.
func (b *builder) planFlags(host *Host, n *Node) {
	switch changes, err := FlagChanges(host.Facts.Flags, n), host.Facts.FlagsErr; {
	case err == nil:
		if host.Flags = changes; len(changes) > 0 {
			host.add(WriteFlags, EditFlags{})
		}
	case len(n.Rules.Install) > 0:
		b.fail(HostSubject(host.Host), fmt.Errorf("install can't be used, because %w: use apply, which works on any cluster", err))
	case len(changes) > 0:
		b.fail(HostSubject(host.Host), fmt.Errorf("its kubelet's flags will put %s back at the next start: change them by hand, because %w", Keys(changes), err))
	}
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
