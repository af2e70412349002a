package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Options are the choices of one run.
type Options struct {
	Limit Limit
	Prune bool
	// Force removes a host with reset: true that doesn't answer.
	Force bool
	// APIOnly leaves the hosts alone.
	APIOnly bool
	// MaxChanges refuses a plan that reaches more Nodes. Nil is no bound.
	MaxChanges *int

	resetting bool
}

type builder struct {
	Plan
	Options
	cluster  *config.Cluster
	observed Observed
	index    Index

	// all holds every host, in scope or not, since any of them may own a Node.
	all         Hosts
	controllers Hosts
	owners      map[string]*Host
	// unmatched is why a host has no Node.
	unmatched map[*Host]error
	// used are the patterns of the limit that matched.
	used map[string]bool
}

// Build plans an apply.
func Build(cluster *config.Cluster, observed Observed, options Options) *Plan {
	b := newBuilder(cluster, observed, options)
	founder := b.founder()
	if founder == nil && observed.NodesErr != nil {
		b.Refused = true
		b.Failures = append(b.Failures, Failure{Phase: "observe", Err: observed.NodesErr})
		return &b.Plan
	}
	for _, host := range b.Hosts {
		b.planLife(host, host == founder)
	}
	// With no first controller there is nothing for the others to join.
	b.Refused = b.Refused || founder != nil && founder.Action != Init
	b.preflight()
	b.planNodes()
	b.checkGroups()
	b.checkLimit()
	b.checkReach()
	return &b.Plan
}

func newBuilder(cluster *config.Cluster, observed Observed, options Options) *builder {
	b := &builder{
		Options: options, cluster: cluster, observed: observed, index: NewIndex(observed.Nodes),
		owners: map[string]*Host{}, unmatched: map[*Host]error{}, used: map[string]bool{},
	}
	for _, declared := range cluster.Hosts {
		host := &Host{Host: declared, Facts: observed.Hosts[declared]}
		b.all = append(b.all, host)
		if host.Role.IsController() {
			b.controllers = append(b.controllers, host)
		}
		b.match(host)
		if !b.takes(declared, host.Node) {
			continue
		}
		b.Hosts = append(b.Hosts, host)
		if facts := host.Facts; facts != nil && !facts.Known() && (!options.Force || !host.Reset && !options.resetting) {
			b.failUnknown(host)
		}
	}
	return b
}

func (b *builder) failUnknown(host *Host) {
	failure := *host.Facts.Failure
	if host.Reset || b.resetting {
		failure.Err = fmt.Errorf("%w; if the machine is gone for good, --force goes on without reaching it", failure.Err)
	}
	b.Failures = append(b.Failures, failure)
	host.Held = true
}

func (b *builder) takes(host *config.Host, node *corev1.Node) bool {
	if len(b.Limit) == 0 {
		return true
	}
	patterns := b.Limit.matching(b.cluster, host, node)
	for _, pattern := range patterns {
		b.used[pattern] = true
	}
	return len(patterns) > 0
}

// hold fails a host and keeps the run off it and its Node.
func (b *builder) hold(host *Host, err error) {
	b.fail(HostSubject(host.Host), err)
	host.Held = true
	host.Action = Keep
}

func (b *builder) planNodes() {
	doubted := b.doubted()
	planner := Planner{Cluster: b.cluster, Prune: b.Prune}.doubting(doubted)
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
		if host != nil && (host.Held || host.Reset || host.Action.Installs() || host.Action == Admit) {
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
	if len(b.Taking(Init, Join, Admit)) > 0 {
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

func (b *builder) checkReach() {
	if reach := b.Reach(); b.MaxChanges != nil && reach > *b.MaxChanges {
		b.Refuse("", fmt.Errorf("it changes %s, and --max-changes allows %d", Count(reach, "Node"), *b.MaxChanges))
	}
}

func (b *builder) checkLimit() {
	for _, pattern := range b.Limit {
		if !b.used[pattern] {
			b.Refuse("", fmt.Errorf("--limit %s matches no host, Node or group", pattern))
		}
	}
}
