package config

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Group is one entry of spec.groups.
type Group struct {
	Pos  Position
	Name string
	// Selector is nil where the file gives none.
	Selector labels.Selector
	// Nodes are names and globs. One that starts with ! excludes from the others.
	Nodes      []string
	AllowEmpty bool
	// NoLabel keeps the group's own label off the hosts that list it.
	NoLabel bool
	Rules   Rules
	// HostSettings names the fields of the group that set up a host, such as files or
	// installFlags. They reach only the hosts that list the group, not the Nodes that it selects.
	HostSettings []string

	// index is set by IndexNodes.
	index *nodeIndex
}

// Selects reports whether the group selects Nodes itself, by selector or by name.
func (g *Group) Selects() bool { return g.Selector != nil || len(g.Nodes) > 0 }

// Matches reports whether the group's selector or its list of nodes selects a Node.
func (g *Group) Matches(nodeName string, nodeLabels map[string]string) bool {
	if g.Selector != nil && g.Selector.Matches(labels.Set(nodeLabels)) {
		return true
	}
	index := g.index
	if index == nil {
		index = indexNodes(g.Nodes)
	}
	return index.include.has(nodeName) && !index.exclude.has(nodeName)
}

// IndexNodes prepares Nodes for fast matching. Call it again after a change to Nodes.
func (g *Group) IndexNodes() { g.index = indexNodes(g.Nodes) }

type nodeIndex struct{ include, exclude nameSet }

func indexNodes(patterns []string) *nodeIndex {
	index := &nodeIndex{}
	for _, pattern := range patterns {
		if rest, excludes := strings.CutPrefix(pattern, "!"); excludes {
			index.exclude.add(rest)
		} else {
			index.include.add(pattern)
		}
	}
	return index
}

type nameSet struct {
	names map[string]bool
	globs []string
}

// IsGlob reports whether an item of [Group.Nodes] is a pattern and not a plain name.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, `*?[\`) }

func (s *nameSet) add(pattern string) {
	switch {
	case IsGlob(pattern):
		s.globs = append(s.globs, pattern)
	case s.names == nil:
		s.names = map[string]bool{pattern: true}
	default:
		s.names[pattern] = true
	}
}

func (s *nameSet) has(name string) bool {
	return s.names[name] || slices.ContainsFunc(s.globs, func(glob string) bool {
		matches, _ := path.Match(glob, name) // The loader refuses a malformed glob.
		return matches
	})
}
