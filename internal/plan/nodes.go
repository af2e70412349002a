package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

func (b *builder) planNodes() {
	doubted := b.doubted()
	planner := NewPlanner(b.cluster, b.Options).doubting(doubted)
	if len(doubted) > 0 && b.Prune {
		b.notice("", "nothing is pruned from Nodes that have no host, because the Node of %s is unknown", Count(len(doubted), "host"))
	}

	// A host in scope has failed by now. One outside it must not make a limit quietly miss its keys.
	unsure := slices.IndexFunc(doubted, func(h *config.Host) bool { return !b.Limit.Takes(b.cluster, h, nil) })
	nodes := slices.SortedFunc(slices.Values(b.observed.Nodes), func(x, y *corev1.Node) int { return cmp.Compare(x.Name, y.Name) })
	for _, node := range nodes {
		var declared *config.Host
		host := b.owners[node.Name]
		if host != nil {
			declared = host.Host
		}
		if !b.takes(declared, node) {
			continue
		}
		if host == nil && unsure >= 0 {
			b.fail(NodeSubject(node.Name), fmt.Errorf("it may be the Node of host %s, which wasn't reached: give that host a hostname", doubted[unsure].Name))
		}
		if host != nil && host.leavesNodeAlone() {
			b.Nodes = append(b.Nodes, &Node{Node: node, Host: declared})
			continue
		}
		b.planNode(planner, node, declared, host)
	}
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
	if n.Damage != nil {
		err := fmt.Errorf("the record in annotation %s is unreadable (%w), so nothing is recorded or pruned; delete that annotation to start a new one",
			RecordKey(b.cluster.Name), n.Damage)
		if b.Prune {
			b.fail(subject, err)
		} else {
			b.notice(subject, "%v", err)
		}
	}
	if _, gated := Value(node, Gate()); !gated && host != nil && host.Reachable() {
		for _, missed := range n.MissedInstall() {
			b.notice(subject, "lacks the %s %s: install acts only when a Node registers, so add it to apply to set it now", missed.Kind, missed.With(missed.New))
		}
	}
	if host != nil && host.Facts.Known() {
		b.planFlags(host, n)
	}
}

func (b *builder) checkGroups() {
	// Nodes that are yet to join may be the ones that a group is meant for.
	if b.AddsNodes() {
		return
	}
	for _, group := range b.cluster.Groups {
		if len(b.Limit) == 0 || slices.Contains(b.Limit, group.Name) {
			b.used[group.Name] = true
			if err := CheckGroup(group, b.observed.Nodes); err != nil {
				b.fail(GroupSubject(group), err)
			}
		}
	}
}

// CheckGroup fails a group that picks Nodes and gets none.
func CheckGroup(group *config.Group, nodes []*corev1.Node) error {
	if !group.Selects() || group.AllowEmpty || slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return group.Matches(n.Name, n.Labels) }) {
		return nil
	}
	return fmt.Errorf("it matches no Node: mend its selector or nodes (%s), or set allowEmpty: true", group.Pos)
}
