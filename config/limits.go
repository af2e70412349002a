package config

import (
	"strings"

	"gopkg.in/yaml.v3"
)

// MaxSize bounds the bytes of all sources together, and of all manifests together.
const MaxSize = 64 << 20

const (
	maxDepth = 100
	// maxCopies bounds the entries that aliases and inheritance copy. What
	// is only shared costs nothing.
	maxCopies = 10_000_000
	// maxAliased bounds the values that aliases add to documents, which are
	// handed on expanded.
	maxAliased = 500_000
	// maxProblems is where a file stops being worth a full report.
	maxProblems = 1000
)

// extent is what a node amounts to once its aliases are followed.
type extent struct {
	depth int
	// entries is how many keys merging the node brings, or about how many items a text lists.
	entries int
}

// survey walks a document once, without following aliases, so that one which is
// past a limit is refused before anything is built from it.
func (d *decoder) survey(n *yaml.Node, level int, anchored bool) extent {
	if n.Kind == yaml.AliasNode {
		e, finished := d.anchors[n.Alias]
		if !finished {
			d.haltf(d.pos(n), "this alias is inside the value that it refers to; move the anchor")
		}
		d.checkDepth(n, level+e.depth)
		return e
	}
	if d.checkDepth(n, level); d.halted {
		return extent{}
	}
	if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") {
		d.errorf(d.pos(n), "YAML reads a word that starts with ! as a tag; put the value in quotes")
	}
	if anchored = anchored || n.Anchor != ""; anchored {
		d.shared[n] = true
	}

	e := extent{entries: strings.Count(n.Value, ",")}
	for i, child := range n.Content {
		inner := d.survey(child, level+1, anchored)
		e.depth = max(e.depth, inner.depth+1)
		switch {
		case n.Kind == yaml.SequenceNode:
			e.entries += inner.entries
			if child.Kind == yaml.AliasNode {
				d.spend(d.pos(child), inner.entries)
			}
		case i%2 == 0:
		case isMerge(n.Content[i-1]):
			e.entries += inner.entries
			if child.Kind != yaml.SequenceNode { // whose items are paid for
				d.spend(d.pos(child), inner.entries)
			}
		default:
			e.entries++
		}
		e.entries = min(e.entries, maxCopies+1)
	}
	if n.Anchor != "" {
		d.anchors[n] = e
	}
	return e
}

func (d *decoder) checkDepth(n *yaml.Node, depth int) {
	if depth > maxDepth {
		d.haltf(d.pos(n), "values are nested more than %d levels deep", maxDepth)
	}
}

func (d *decoder) spend(pos Position, copies int) {
	if d.copies += copies; d.copies > maxCopies {
		d.haltf(pos, "aliases and inheritance copy more than %d entries; put shared labels in defaults or a group, where they aren't copied", maxCopies)
	}
}
