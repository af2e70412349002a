package plan

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// ErrUnsettled marks a file whose own changes move a Node in or out of a group.
var ErrUnsettled = errors.New("the file would never settle")

// Node is the plan for one Node.
type Node struct {
	*corev1.Node
	// Host is nil for a Node that has no entry in spec.hosts.
	Host *config.Host
	// Selected are the groups whose selector or nodes match.
	Selected []*config.Group
	Rules    config.Rules

	Changes []Change
	// After is the Node with the changes and its record. It is nil where nothing changes.
	After *corev1.Node
	// Leftovers are keys that the file wrote and no longer names, and that stay.
	Leftovers []Change
	// Damage is what is wrong with the file's record on the Node.
	Damage error

	planner Planner
}

// Covered reports whether the file has anything to say about the Node.
func (n *Node) Covered() bool { return n.Host != nil || len(n.Selected) > 0 }

// Groups names the groups that the Node is in.
func (n *Node) Groups() []string {
	groups := n.Selected
	if n.Host != nil {
		groups = slices.Concat(n.Host.Groups, groups)
	}
	var names []string
	for _, group := range groups {
		names = append(names, group.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Replan plans the same Node again from a newer copy of it.
func (n *Node) Replan(newer *corev1.Node) (*Node, error) { return n.planner.Node(newer, n.Host) }

// Sparing plans the Node again, leaving these keys as they are.
func (n *Node) Sparing(keys []config.Key) (*Node, error) {
	planner := n.planner
	planner.spared = slices.Concat(planner.spared, keys)
	return planner.Node(n.Node, n.Host)
}

// Unmet returns an error that names each key that is still wrong in the server's reply to the patch.
func (n *Node) Unmet(reply *corev1.Node) error {
	left, err := n.Replan(reply)
	if err != nil || len(left.Changes) == 0 {
		return err
	}
	return fmt.Errorf("the server took the patch, but the change to %s didn't stick: look for an admission webhook or policy that rewrites Nodes",
		Keys(left.Changes))
}

// Planner plans one Node at a time.
type Planner struct {
	Cluster *config.Cluster
	Prune   bool
	// TakeOver is another metadata.name, whose recorded keys become this file's.
	TakeOver string
	// Admit removes the gate taint and sets the install keys that are missing. Only
	// the run that holds a host's lock may set it, because only it knows that the install is over.
	Admit bool
	// doubted are hosts whose Node isn't known, so that any Node with no host might be theirs.
	doubted *doubt
	// spared are keys to leave as they are.
	spared []config.Key
}

// NewPlanner returns a planner with a run's options.
func NewPlanner(cluster *config.Cluster, options Options) Planner {
	return Planner{Cluster: cluster, Prune: options.Prune, TakeOver: options.TakeOver}
}

// Node compares a Node with what the file says about it. The host may be nil.
func (p Planner) Node(node *corev1.Node, host *config.Host) (*Node, error) {
	n := &Node{Node: node, Host: host, Selected: p.selecting(node), planner: p}
	if n.Covered() {
		var err error
		if n.Rules, err = p.Cluster.RulesFor(host, n.Selected); err != nil {
			return n, err
		}
	}
	records, damaged := Records(node)
	own := RecordKey(p.Cluster.Name)
	n.Damage = damaged[own]

	changes := slices.Concat(n.declared(), n.registering())
	if host != nil || p.doubted == nil {
		changes = append(changes, n.abandoned(records, own, len(damaged) > 0)...)
	} else {
		changes = p.doubted.without(changes)
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return slices.Contains(p.spared, c.Key) })
	if len(changes) == 0 {
		return n, putBack(n.Rules, nil, node)
	}
	sortChanges(changes)
	after := With(node, changes...)
	if err := errors.Join(p.settles(n, after), putBack(n.Rules, changes, after)); err != nil {
		return n, err
	}
	n.Changes, n.After = changes, after
	if n.Damage == nil {
		n.record(records, own)
	}
	return n, nil
}

func (p Planner) selecting(node *corev1.Node) []*config.Group {
	return filter(p.Cluster.Groups, func(g *config.Group) bool { return g.Selects() && g.Matches(node.Name, node.Labels) })
}

func (p Planner) settles(n *Node, after *corev1.Node) error {
	selected := p.selecting(after)
	for _, group := range slices.Concat(n.Selected, selected) {
		if slices.Contains(n.Selected, group) != slices.Contains(selected, group) {
			return fmt.Errorf("%w: it changes a label that group %s (%s) selects by; select by a label that the file leaves alone, or by nodes",
				ErrUnsettled, group.Name, group.Pos)
		}
	}
	return nil
}

// declared is the changes that apply and delete ask for.
func (n *Node) declared() []Change {
	var changes []Change
	for _, entry := range n.Rules.Apply {
		have, present := Value(n.Node, entry.Key)
		if change, differs := set(entry.Key, entry.Value, have, present); differs {
			changes = append(changes, change)
		}
	}
	for _, entry := range n.Rules.Delete {
		if entry.Kind == config.Taint {
			continue
		}
		if have, present := Value(n.Node, entry.Key); present && deletes(n.Rules, entry.Key) {
			changes = append(changes, Change{Key: entry.Key, Op: Delete, Old: have})
		}
	}
	for _, taint := range n.Spec.Taints {
		if deletes(n.Rules, taintKey(taint)) {
			changes = append(changes, Change{Key: taintKey(taint), Op: Delete, Old: taint.Value})
		}
	}
	return changes
}

// registering lifts the gate. Up to then install still counts, since a kubelet
// that finds an old Node of its name doesn't set its labels.
func (n *Node) registering() []Change {
	if _, gated := Value(n.Node, Gate()); !gated || !n.planner.Admit {
		return nil
	}
	changes := []Change{{Key: Gate(), Op: Delete, Reason: Registering}}
	for _, change := range n.MissedInstall() {
		change.Reason = Registering
		changes = append(changes, change)
	}
	return changes
}

// MissedInstall is the install keys that the Node lacks, other than those that apply and delete settle.
func (n *Node) MissedInstall() []Change {
	var missed []Change
	for _, entry := range n.Rules.Install {
		have, present := Value(n.Node, entry.Key)
		change, differs := set(entry.Key, entry.Value, have, present)
		if differs && !names(n.Rules.Apply, entry.Key) && !deletes(n.Rules, entry.Key) {
			missed = append(missed, change)
		}
	}
	return missed
}
