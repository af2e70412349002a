package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// planNodes plans every Node that is in scope.
func (b *builder) planNodes() {
	b.checkRightCluster()
	b.checkTakeOver()
	b.checkOwn()
	unmatched := b.unmatchedHosts()
	planner := NewPlanner(b.cluster, b.Options).withUnmatched(unmatched)

	// An unmatched host in scope has failed already. One outside the limit may own a Node inside it.
	outside := slices.IndexFunc(unmatched, func(h *config.Host) bool { return !b.Limit.Takes(b.cluster, h, nil) })
	nodes := slices.SortedFunc(slices.Values(b.snapshot.Nodes), func(x, y *corev1.Node) int { return cmp.Compare(x.Name, y.Name) })
	for _, node := range nodes {
		var declared *config.Host
		host := b.owners[node.Name]
		if host != nil {
			declared = host.Host
		}
		if !b.takes(declared, node) {
			continue
		}
		if host == nil && outside >= 0 {
			b.fail(NodeSubject(node.Name), fmt.Errorf("it may be the Node of host %s, which wasn't reached: give that host a hostname", unmatched[outside].Name))
		}
		if host != nil && host.leavesNodeAlone() {
			b.Nodes = append(b.Nodes, &Node{Node: node, Host: declared})
			continue
		}
		b.planNode(planner, node, declared, host)
	}

	results := make(map[string]*corev1.Node, len(b.Nodes))
	for _, n := range b.Nodes {
		results[n.Name] = n.result()
	}
	markLastWorkers(b.Nodes, nodes, func(node *corev1.Node) bool { return acceptsPods(cmp.Or(results[node.Name], node)) })
	b.noticeOtherRecords()
}

func (b *builder) planNode(planner Planner, node *corev1.Node, declared *config.Host, host *Host) {
	subject := NodeSubject(node.Name)
	n, err := planner.Node(node, declared)
	b.Nodes = append(b.Nodes, n)
	if err != nil {
		b.Refused = b.Refused || errors.Is(err, ErrUnsettled)
		b.fail(subject, err)
		return
	}
	if err := n.WithheldErr(); err != nil {
		b.fail(subject, err)
	}
	if n.RecordErr != nil {
		err := fmt.Errorf("the record in annotation %s is unreadable (%w), so nothing is recorded or pruned; delete that annotation to start a new one",
			RecordKey(b.cluster.Name), n.RecordErr)
		if b.Prune || b.Own {
			b.fail(subject, err)
		} else {
			b.notice(subject, "%v", err)
		}
	}
	switch {
	case Gated(node) && n.Covered():
		b.notice(subject, "still has the taint %s: its install is running or was interrupted, and an apply that reaches its host removes it", Gate())
	case host != nil && host.Reachable():
		for _, missed := range n.MissedInstall() {
			b.notice(subject, "lacks the %s %s: install acts only when a Node registers, so add it to apply to set it now", missed.Kind, missed.With(missed.New))
		}
	}
	if host != nil && host.Facts.Known() {
		b.planFlags(host, n)
	}
}

// checkGroups fails the groups that can't do what the file asks of them.
func (b *builder) checkGroups() {
	b.checkHostSettings()
	// A group may be meant for Nodes that have not joined yet.
	if b.AddsNodes() {
		return
	}
	for _, group := range b.cluster.Groups {
		if len(b.Limit) == 0 || slices.Contains(b.Limit, group.Name) {
			b.used[group.Name] = true
			if err := CheckGroup(group, b.snapshot.Nodes); err != nil {
				b.fail(GroupSubject(group), err)
			}
		}
	}
}

// CheckGroup returns an error for a group whose selector and nodes match no Node.
func CheckGroup(group *config.Group, nodes []*corev1.Node) error {
	if !group.Selects() || group.AllowEmpty || slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return group.Matches(n.Name, n.Labels) }) {
		return nil
	}
	return fmt.Errorf("it matches no Node: correct its selector or nodes (%s), or set allowEmpty: true", group.Pos)
}

// checkHostSettings fails each Node that a group selects but can't give its host settings to.
// For a host that is about to join it refuses the run, because the install would go without them.
func (b *builder) checkHostSettings() {
	for _, n := range b.Nodes {
		if err := droppedSettings(n.Selected, n.Host); err != nil {
			b.fail(NodeSubject(n.Name), err)
		}
	}
	for _, host := range b.Hosts {
		if host.Blocked() || !b.needsInstall(host) || host.Facts.Nodeless {
			continue
		}
		node := &corev1.Node{}
		node.Name = host.NodeName
		rules, _ := b.cluster.RulesFor(host.Host, nil) // An error has blocked the host already.
		node = With(node, installChanges(nil, rules)...)
		node.Labels[corev1.LabelHostname] = node.Name
		if err := droppedSettings(selectingGroups(b.cluster, node), host.Host); err != nil {
			b.Refuse(NodeSubject(node.Name), err)
		}
	}
}

// droppedSettings returns an error for each selecting group that has host settings and that the host, which may be nil, doesn't list.
func droppedSettings(selected []*config.Group, host *config.Host) error {
	var errs []error
	for _, group := range selected {
		if len(group.HostSettings) == 0 || host != nil && slices.Contains(host.Groups, group) {
			continue
		}
		fix := "add groups: [" + group.Name + "] to its host"
		if host == nil {
			fix = "add a host for it with groups: [" + group.Name + "]"
		}
		errs = append(errs, fmt.Errorf("group %s selects it, but only hosts that list a group get its %s: %s, or move that to a group with no selector or nodes (%s)",
			group.Name, strings.Join(group.HostSettings, ", "), fix, group.Pos))
	}
	return errors.Join(errs...)
}
