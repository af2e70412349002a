package plan

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Limit narrows a run to some hosts and Nodes. Each pattern is a name or glob, a role, or a key=value label, and
// one that starts with ! leaves out what it matches. An empty limit takes everything.
type Limit []string

// Check returns an error for a malformed glob.
func (l Limit) Check() error {
	for _, pattern := range l {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("--limit %s: %w", pattern, err)
		}
	}
	return nil
}

// Takes reports whether a host or its Node is in scope. Either may be nil.
// Without the Node it is only a guess, which is good enough to choose the hosts to probe.
func (l Limit) Takes(cluster *config.Cluster, host *config.Host, node *corev1.Node) bool {
	return len(l) == 0 || l.takes(l.scope(cluster, []*corev1.Node{node}).matching(host, node))
}

// NeedsNodes reports whether the file alone can't tell which of its hosts the limit takes.
func (l Limit) NeedsNodes(cluster *config.Cluster) bool {
	all := func(test func(*config.Host) bool) bool { return len(filter(cluster.Hosts, test)) == len(cluster.Hosts) }
	return slices.ContainsFunc(l, func(pattern string) bool {
		pattern = strings.TrimPrefix(pattern, "!")
		switch {
		case strings.Contains(pattern, "="),
			slices.ContainsFunc(cluster.Groups, func(g *config.Group) bool { return g.Selects() && matchesName(pattern, g.Name) }):
			return true
		case declares(cluster, pattern):
			return false
		case isRole(pattern):
			return !all(func(h *config.Host) bool { return h.Role != "" })
		}
		return !all(func(h *config.Host) bool { return h.Hostname != "" })
	})
}

// takes reports whether something that matches these patterns is in scope. Exclusions alone take everything else.
func (l Limit) takes(matched []string) bool {
	return !slices.ContainsFunc(matched, excludes) && (len(matched) > 0 || len(filter(l, excludes)) == len(l))
}

func excludes(pattern string) bool { return strings.HasPrefix(pattern, "!") }

// scope is a limit in one cluster.
type scope struct {
	limit   Limit
	cluster *config.Cluster
	// roles are the patterns that stand for a role, because nothing has that name.
	roles []string
}

func (l Limit) scope(cluster *config.Cluster, nodes []*corev1.Node) scope {
	return scope{l, cluster, filter(l, func(pattern string) bool {
		word := strings.TrimPrefix(pattern, "!")
		return isRole(word) && !declares(cluster, word) &&
			!slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return node != nil && node.Name == word })
	})}
}

// matching returns the patterns that match a host or its Node. Either may be nil.
func (s scope) matching(host *config.Host, node *corev1.Node) []string {
	return filter(s.limit, func(pattern string) bool {
		word := strings.TrimPrefix(pattern, "!")
		if key, value, isLabel := strings.Cut(word, "="); isLabel {
			return slices.ContainsFunc(s.labelValues(host, node, key), func(have string) bool { return globMatches(value, have) })
		}
		if slices.Contains(s.roles, pattern) {
			return hasRole(host, node, config.Role(word))
		}
		return matchesName(word, s.names(host, node)...)
	})
}

// names returns the names of the host, the Node and their groups.
func (s scope) names(host *config.Host, node *corev1.Node) (names []string) {
	var groups []*config.Group
	if host != nil {
		names, groups = append(names, host.Name, host.Address()), host.Groups
	}
	if node != nil {
		names = append(names, node.Name)
		groups = slices.Concat(groups, selectingGroups(s.cluster, node))
	}
	for _, group := range groups {
		names = append(names, group.Name)
	}
	return names
}

// labelValues returns the values that the file gives a host's label, and then the one that its Node has.
func (s scope) labelValues(host *config.Host, node *corev1.Node, name string) (values []string) {
	key := config.Key{Kind: config.Label, Name: name}
	if host != nil {
		rules, _ := s.cluster.RulesFor(host, nil) // The Node's plan reports an error.
		if entry := config.Find(slices.Concat(rules.Apply, rules.Install), key); entry != nil {
			values = append(values, entry.Value)
		}
	}
	if node != nil {
		if value, present := Value(node, key); present {
			values = append(values, value)
		}
	}
	return values
}

// declares reports whether a group or a host of the file has exactly this name.
func declares(cluster *config.Cluster, name string) bool {
	return slices.ContainsFunc(cluster.Groups, func(g *config.Group) bool { return strings.EqualFold(g.Name, name) }) ||
		slices.ContainsFunc(cluster.Hosts, func(h *config.Host) bool {
			return strings.EqualFold(h.Name, name) || strings.EqualFold(h.Address(), name)
		})
}

func matchesName(pattern string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name != "" && (pattern == name || globMatches(strings.ToLower(pattern), strings.ToLower(name)))
	})
}

func globMatches(pattern, text string) bool {
	matched, _ := path.Match(pattern, text) // Check reports a malformed one.
	return matched
}

func isRole(word string) bool {
	return config.Role(word).IsController() || config.Role(word) == config.Worker
}

// hasRole goes by the file or, where that gives no role, by the Node. "controller" is every role that runs a control plane.
func hasRole(host *config.Host, node *corev1.Node, role config.Role) bool {
	if host != nil && host.Role != "" {
		return host.Role == role || role == config.Controller && host.Role.IsController()
	}
	return node != nil && (role == config.Controller && isControlPlane(node) || role == config.Worker && !isControlPlane(node))
}

// takes reports whether the limit takes a host or its Node, and notes the patterns that matched.
func (b *builder) takes(host *config.Host, node *corev1.Node) bool {
	patterns := b.scope.matching(host, node)
	for _, pattern := range patterns {
		b.used[pattern] = true
	}
	return b.Limit.takes(patterns)
}

// checkLimit refuses a pattern that matches nothing. A mistyped exclusion would otherwise take what it should leave out.
func (b *builder) checkLimit() {
	for _, pattern := range b.Limit {
		if !b.used[pattern] {
			b.Refuse("", fmt.Errorf("--limit %s matches no host, Node or group, and no role or label", pattern))
		}
	}
	if !b.Refused && slices.ContainsFunc(b.Limit, excludes) && len(b.Hosts)+len(b.Nodes) == 0 {
		b.Refuse("", errors.New("--limit leaves nothing to work on"))
	}
}

// Select returns a plan with no steps, whose hosts are those that the limit takes.
func Select(cluster *config.Cluster, snapshot Snapshot, limit Limit) *Plan {
	b := newBuilder(cluster, snapshot, Options{Limit: limit})
	if b.Failures = nil; snapshot.NodesErr != nil {
		b.Refuse("", fmt.Errorf("this --limit depends on the Nodes, which couldn't be read (name the hosts as the file does): %w", snapshot.NodesErr))
		return &b.Plan
	}
	if Limit(filter(limit, excludes)).NeedsNodes(cluster) {
		for _, host := range b.Hosts.Where(func(h *Host) bool { return b.unmatched[h] != nil && !h.Facts.Known() && !h.Reset && !b.nodeless(h) }) {
			b.Refuse(HostSubject(host.Host), fmt.Errorf("--limit may exclude its Node, but %w", b.unmatched[host]))
		}
	}
	b.checkLimit()
	return &b.Plan
}
