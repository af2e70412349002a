package config

import "k8s.io/apimachinery/pkg/labels"

// Group is one entry of spec.groups.
type Group struct {
	Pos  Position
	Name string
	// Selector is nil where the file gives none.
	Selector labels.Selector
	// Nodes are names and globs. One that starts with ! excludes from the others.
	Nodes      []string
	AllowEmpty bool
	Rules      Rules
}

// Selects reports whether the group picks Nodes by itself, by selector or name.
func (g *Group) Selects() bool { return g.Selector != nil || len(g.Nodes) > 0 }
