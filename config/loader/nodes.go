package loader

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config/internal/wording"
	"github.com/nodectl/nodectl/config/yamlfile"
)

// pair is one entry of a mapping, with aliases followed.
type pair struct{ key, value *yaml.Node }

// pairs returns a map's entries with its merge keys (<<) resolved. Its own keys win, and then those of the earlier
// alias.
func (d *decoder) pairs(n *yaml.Node) []pair {
	if d.shared[n] || slices.ContainsFunc(n.Content, isMerge) {
		return d.once(n, func() []pair { return d.mergePairs(n) })
	}
	return d.mergePairs(n)
}

func (d *decoder) mergePairs(n *yaml.Node) []pair {
	pairs := make([]pair, 0, len(n.Content)/2)
	seen := make(map[string]*yaml.Node, len(n.Content)/2)
	var merged []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := follow(n.Content[i]), follow(n.Content[i+1])
		switch first := seen[key.Value]; {
		case key.Kind == yaml.MappingNode:
			d.errorf(d.pos(n), "%s", templateProblem)
		case key.Kind != yaml.ScalarNode:
			d.errorf(d.pos(key), "a key must be text")
		case first != nil && isMerge(key):
			d.errorf(d.pos(key), "<< is given twice; write <<: [*first, *second]")
		case first != nil:
			d.errorf(d.pos(key), "%s is given twice; the first is on line %d", wording.QuoteKey(key.Value), first.Line)
		case !isMerge(key):
			pairs = append(pairs, pair{key, value})
		case value.Kind == yaml.SequenceNode:
			merged = value.Content
		default:
			merged = []*yaml.Node{value}
		}
		seen[key.Value] = key
	}
	for i, source := range merged {
		if source = follow(source); !d.is(source, yaml.MappingNode, "a map after <<") {
			continue
		}
		inherited := d.pairs(source)
		if !d.countCopies(d.pos(n), len(inherited)) {
			return nil
		}
		pairs = slices.Grow(pairs, len(inherited))
		for _, p := range inherited {
			if seen[p.key.Value] != nil {
				continue
			}
			pairs = append(pairs, p)
			if i < len(merged)-1 {
				seen[p.key.Value] = p.key
			}
		}
	}
	return pairs
}

// lookup returns the value under a key, or nil.
func (d *decoder) lookup(n *yaml.Node, key string) *yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	for _, p := range d.pairs(n) {
		if p.key.Value == key {
			return p.value
		}
	}
	return nil
}

// is reports whether a node has the wanted kind, and records a problem if it has another. For null it returns
// false and records nothing.
func (d *decoder) is(n *yaml.Node, kind yaml.Kind, want string) bool {
	switch {
	case isNull(n) || n.Kind == kind:
	case yamlfile.WideSpace.MatchString(n.Value):
		d.errorf(d.pos(n), "there is a no-break or wide space after the colon; use a plain one")
	case n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode:
		d.errorf(d.pos(n), "%s", templateProblem)
	case kind == yaml.SequenceNode && strings.HasPrefix(n.Value, "$"):
		d.errorf(d.pos(n), `a variable gives a single value, not a list; write ["${NAME:-}"] to make it an item`)
	default:
		found := map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "a map"}
		d.errorf(d.pos(n), "expected %s, found %s", want, found[n.Kind])
	}
	return n.Kind == kind && !isNull(n)
}

const templateProblem = "this looks like a template's {{ }}; render the template first, or use a variable such as ${NAME}"

func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func isMerge(n *yaml.Node) bool { return follow(n).Tag == "!!merge" }

func isEmpty(n *yaml.Node) bool {
	return isNull(n) || n.Kind != yaml.ScalarNode && len(n.Content) == 0
}
