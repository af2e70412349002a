package loader

import (
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

// longList is the length from which a list of entries is worth sharing between hosts instead of copying.
const longList = 16

// sections reads labels, taints or annotations.
type sections struct {
	kind  config.Kind
	verbs [verbCount]shape[[]config.Entry]
}

func sectionsShape(defs definitions, kind config.Kind) shape[config.OwnRules] {
	docs := [verbCount]string{
		config.InstallVerb: "Written to the kubelet's flags. They take effect when the Node registers.",
		config.ApplyVerb:   "Set through the API on every run.",
		config.DeleteVerb:  "Keys removed through the API on every run.",
	}
	s := sections{kind: kind}
	byVerb := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, AdditionalProperties: never()}
	direct := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, AdditionalProperties: textSchema()}
	for v := range verbCount {
		s.verbs[v] = define(defs, "entries", section{kind, v}.shape())
		direct.Properties[v.String()] = never()
		if v != config.InstallVerb || kind != config.Annotation {
			byVerb.Properties[v.String()] = s.verbs[v].schema.described(docs[v])
		}
	}
	item := anyOf(byVerb, direct, textSchema())
	all := anyOf(byVerb, direct, textSchema(), &schema{Type: []string{"array"}, Items: item})
	return define(defs, kind.String()+"s", shape[config.OwnRules]{all, s.decode})
}

// ruleParts collects the entries of labels, taints or annotations.
type ruleParts struct {
	// shared holds the long lists that other hosts may have too, and own all other entries.
	shared config.OwnRules
	own    [verbCount][]config.Entry
}

func rulesOf(lists [verbCount][]config.Entry) config.Rules {
	return config.Rules{Install: lists[config.InstallVerb], Apply: lists[config.ApplyVerb], Delete: lists[config.DeleteVerb]}
}

func (s sections) decode(d *decoder, n *yaml.Node) config.OwnRules {
	hasVerbs := func(n *yaml.Node) bool {
		n = follow(n)
		return n.Kind == yaml.MappingNode && slices.ContainsFunc(d.pairs(n), func(p pair) bool { return verbOf(p.key.Value) < verbCount })
	}
	var parts ruleParts
	switch {
	case hasVerbs(n):
		s.addVerbs(d, &parts, n, false)
	case n.Kind == yaml.SequenceNode && slices.ContainsFunc(n.Content, hasVerbs):
		for _, item := range n.Content {
			if hasVerbs(item) {
				s.addVerbs(d, &parts, follow(item), true)
			} else {
				parts.own[config.ApplyVerb] = section{s.kind, config.ApplyVerb}.appendItem(d, parts.own[config.ApplyVerb], follow(item))
			}
		}
	default:
		return config.OwnRules{{Apply: s.verbs[config.ApplyVerb].read(d, n)}}
	}
	for v, entries := range parts.own {
		parts.own[v] = d.sortEntries(entries)
	}
	return append(parts.shared, rulesOf(parts.own))
}

// addVerbs reads a map of install, apply and delete.
func (s sections) addVerbs(d *decoder, parts *ruleParts, n *yaml.Node, inList bool) {
	for _, p := range d.pairs(n) {
		switch v := verbOf(p.key.Value); {
		case v == verbCount && p.value.Kind == yaml.ScalarNode && !isNull(p.value):
			d.errorf(d.pos(p.key), "%s is next to the sections install, apply and delete; move it under one of them", wording.Quote(p.key.Value))
		case v == verbCount:
			d.unknownField(p.key, s.kind.String()+"s", verbNames())
		case v == config.InstallVerb && s.kind == config.Annotation:
			d.errorf(d.pos(p.key), "a kubelet can't set annotations; move them to apply")
		case inList && p.value.Kind == yaml.MappingNode && isSpelledOut(d.pairs(p.value)):
			parts.own[v] = section{s.kind, v}.appendItem(d, parts.own[v], p.value)
		default:
			parts.add(d, v, s.verbs[v].read(d, p.value), p.value)
		}
	}
}

// add takes the sorted entries that were read from a node.
func (parts *ruleParts) add(d *decoder, v config.Verb, entries []config.Entry, from *yaml.Node) {
	switch {
	case !d.shared[from] && parts.own[v] == nil:
		parts.own[v] = entries
	case !d.shared[from]:
		parts.own[v] = append(parts.own[v], entries...)
	case len(entries) >= longList:
		var lists [verbCount][]config.Entry
		lists[v] = entries
		if d.countCopies(d.pos(from), 1) {
			parts.shared = append(parts.shared, rulesOf(lists))
		}
	case d.countCopies(d.pos(from), len(entries)):
		parts.own[v] = append(parts.own[v], entries...)
	}
}

// verbOf returns the verb that a word names, or verbCount if it names none.
func verbOf(word string) config.Verb {
	v := config.InstallVerb
	for v < verbCount && v.String() != word {
		v++
	}
	return v
}
