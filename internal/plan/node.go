package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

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
	// After is the Node with the changes and its record. It is nil if nothing changes.
	After *corev1.Node
	// Leftovers are keys that the file wrote and no longer names, and that stay.
	Leftovers []Change
	// Withheld are changes that aren't made, because the Node may belong to an unmatched host.
	Withheld []Change
	// RecordErr is why the file's record on the Node is unreadable.
	RecordErr error

	planner Planner
}

// Covered reports whether the Node has a host entry or is selected by a group.
func (n *Node) Covered() bool { return n.Host != nil || len(n.Selected) > 0 }

// Compared reports whether the Node was compared with the file. The Node of a blocked, joining or leaving host isn't.
func (n *Node) Compared() bool { return n.planner.Cluster != nil }

// result returns the Node as the plan leaves it.
func (n *Node) result() *corev1.Node { return cmp.Or(n.After, n.Node) }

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

// Skipping plans the Node again, and leaves the keys of these changes as they are.
func (n *Node) Skipping(changes []Change) (*Node, error) {
	planner := n.planner
	planner.skipped = slices.Concat(planner.skipped, changes)
	return planner.Node(n.Node, n.Host)
}

// Unmet returns an error that names each key that is still wrong in the server's reply to the patch.
func (n *Node) Unmet(reply *corev1.Node) error {
	left, err := n.Replan(reply)
	if err != nil || len(left.Changes) == 0 {
		return err
	}
	return fmt.Errorf("the server accepted the patch, but the change to %s didn't stick: look for an admission webhook or policy that rewrites Nodes",
		Keys(left.Changes))
}

// Planner plans one Node at a time.
type Planner struct {
	Cluster *config.Cluster
	Prune   bool
	// TakeOver is another metadata.name, whose recorded keys become this file's.
	TakeOver string
	// Own records the keys that are right already as this file's.
	Own bool
	// Admit removes the gate taint and sets the install keys that are missing. Only
	// the run that holds a host's lock may set it, because only it knows that the install is over.
	Admit bool

	// unmatched are the hosts whose Node is unknown, and unmatchedKeys the keys that they name, without a taint's effect.
	unmatched     []*config.Host
	unmatchedKeys map[config.Key]bool
	// skipped are changes whose keys stay as they are.
	skipped []Change
	// lastWorker says that no other running worker will accept pods.
	lastWorker bool
	// groupRules holds the rules of Nodes with no host, by the names of their groups. It may be nil.
	groupRules *sync.Map `id:"-"`
}

// NewPlanner returns a planner with a run's options.
func NewPlanner(cluster *config.Cluster, options Options) Planner {
	return Planner{Cluster: cluster, Prune: options.Prune, TakeOver: options.TakeOver, Own: options.Own, groupRules: &sync.Map{}}
}

// Node compares a Node with what the file says about it. The host may be nil.
func (p Planner) Node(node *corev1.Node, host *config.Host) (*Node, error) {
	n := &Node{Node: node, Host: host, Selected: selectingGroups(p.Cluster, node), planner: p}
	if n.Covered() {
		var err error
		if n.Rules, err = p.rulesFor(host, n); err != nil {
			return n, err
		}
	}
	records, damaged := Records(node)
	own := RecordKey(p.Cluster.Name)
	n.RecordErr = damaged[own]
	takeOver, err := n.takeOver(records, damaged, own)
	if err != nil {
		return n, err
	}

	changes := slices.Concat(takeOver, n.own(records, own), n.declared(), n.registering(), n.dropped(records, own, len(damaged) > 0))
	sortChanges(changes)
	changes = slices.DeleteFunc(n.withhold(changes), p.skips)
	if len(changes) == 0 {
		return n, checkNotPutBack(n.Rules, nil, node)
	}
	after := With(node, changes...)
	if err := errors.Join(n.checkSettles(after), checkNotPutBack(n.Rules, changes, after)); err != nil {
		return n, err
	}
	n.Changes, n.After = changes, after
	n.markLastWorker()
	if n.RecordErr == nil {
		n.record(records, own)
	}
	if len(takeOver) > 0 {
		n.noteTakeOver()
	}
	return n, nil
}

// rulesFor lets the Nodes that have no host and the same groups share their rules.
func (p Planner) rulesFor(host *config.Host, n *Node) (config.Rules, error) {
	if host != nil || p.groupRules == nil {
		return p.Cluster.RulesFor(host, n.Selected)
	}
	var key strings.Builder
	for _, group := range n.Selected {
		key.WriteString(group.Name + "\n")
	}
	stored, _ := p.groupRules.Load(key.String())
	if rules, found := stored.(config.Rules); found {
		return rules, nil
	}
	rules, err := p.Cluster.RulesFor(nil, n.Selected)
	if err == nil {
		p.groupRules.Store(key.String(), rules)
	}
	return rules, err
}

func (p Planner) skips(change Change) bool {
	return slices.ContainsFunc(p.skipped, func(skipped Change) bool { return skipped.Key == change.Key })
}

// selectingGroups returns the groups whose selector or nodes match the Node.
func selectingGroups(cluster *config.Cluster, node *corev1.Node) []*config.Group {
	return filter(cluster.Groups, func(g *config.Group) bool { return g.Selects() && g.Matches(node.Name, node.Labels) })
}

// checkSettles returns an error if the changes would move the Node into or out of a group.
func (n *Node) checkSettles(after *corev1.Node) error {
	for _, group := range n.planner.Cluster.Groups {
		if group.Selector != nil && group.Matches(n.Name, n.Labels) != group.Matches(n.Name, after.Labels) {
			return fmt.Errorf("%w: it changes a label that group %s (%s) selects by; select by a label that the file doesn't change, or by nodes",
				ErrUnsettled, group.Name, group.Pos)
		}
	}
	return nil
}

// declared returns the changes that apply and delete ask for.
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

// registering returns the changes that admit a Node: it removes the gate taint and sets the missing
// install keys. Keys can be missing because a kubelet that finds an old Node of its name doesn't set them.
func (n *Node) registering() []Change {
	if !Gated(n.Node) || !n.planner.Admit {
		return nil
	}
	changes := []Change{{Key: Gate(), Op: Delete, Reason: Registering}}
	for _, change := range n.MissedInstall() {
		change.Reason = Registering
		changes = append(changes, change)
	}
	return changes
}

// MissedInstall returns the install keys that the Node lacks, except those that apply or delete also names.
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
