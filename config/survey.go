package config

import (
	"strings"

	"gopkg.in/yaml.v3"
)

// survey walks a parsed document once, without following aliases. It notes what
// they share, and has the last word on the limits, since a skim may miss something.
func (d *decoder) survey(n *yaml.Node, level int, anchored bool) extent {
	if n.Kind == yaml.AliasNode {
		e, finished := d.anchors[n.Alias]
		if !finished {
			d.haltf(d.pos(n), "this alias is inside the value that it refers to; move the anchor")
		}
		d.checkDepth(n, level+e.depth())
		return e.byAlias()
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

	e, copies := emptyExtent(n.Kind == yaml.SequenceNode), 0
	switch {
	case isMerge(n) && n.Kind == yaml.ScalarNode:
		e = scalarExtent("<<", anchored)
	case n.Kind == yaml.ScalarNode:
		e = scalarExtent(n.Value, anchored)
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			e, copies = e.withItem(d.survey(item, level+1, anchored))
			d.spend(d.pos(item), copies)
		}
	default:
		for i := 0; i < len(n.Content); i += 2 {
			key, value := n.Content[i], n.Content[i+1]
			e, copies = e.withPair(d.survey(key, level+1, anchored), d.survey(value, level+1, anchored))
			d.spend(d.pos(value), copies)
		}
	}
	if n.Anchor != "" {
		d.anchors[n] = e
	}
	return e
}

func (d *decoder) checkDepth(n *yaml.Node, depth int) {
	if depth > maxDepth {
		d.haltf(d.pos(n), "%v", errTooDeep)
	}
}
