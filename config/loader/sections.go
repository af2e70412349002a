package loader

import (
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

// part is some of a level's entries for one verb.
type part struct {
	origin  origin
	verb    config.Verb
	entries []config.Entry
}

// origin tells apart the parts of a level that may be shared with different hosts.
type origin uint8

const (
	fromField origin = iota
	// fromAnchor is a whole section, as in apply: *common.
	fromAnchor
	fromFlags
	originCount
)

// sections reads labels, taints or annotations.
type sections struct {
	kind  config.Kind
	verbs [verbCount]shape[[]config.Entry]
}

func sectionsShape(defs definitions, kind config.Kind) shape[[]part] {
	docs := [verbCount]string{
		config.InstallVerb: "Written to the kubelet's flags. They act when the Node registers.",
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
	return define(defs, kind.String()+"s", shape[[]part]{all, s.decode})
}

func (s sections) decode(d *decoder, n *yaml.Node) []part {
	hasVerbs := func(n *yaml.Node) bool {
		n = follow(n)
		return n.Kind == yaml.MappingNode && slices.ContainsFunc(d.pairs(n), func(p pair) bool { return verbOf(p.key.Value) < verbCount })
	}
	if hasVerbs(n) {
		return s.appendVerbs(d, nil, n, false)
	}
	if n.Kind != yaml.SequenceNode || !slices.ContainsFunc(n.Content, hasVerbs) {
		return []part{{fromField, config.ApplyVerb, s.verbs[config.ApplyVerb].read(d, n)}}
	}
	var parts []part
	for _, item := range n.Content {
		if hasVerbs(item) {
			parts = s.appendVerbs(d, parts, follow(item), true)
		} else {
			parts = append(parts, part{fromField, config.ApplyVerb, d.sortEntries(section{s.kind, config.ApplyVerb}.appendItem(d, nil, follow(item)))})
		}
	}
	return parts
}

// appendVerbs reads a mapping of install, apply and delete.
func (s sections) appendVerbs(d *decoder, parts []part, n *yaml.Node, inList bool) []part {
	for _, p := range d.pairs(n) {
		switch v := verbOf(p.key.Value); {
		case v == verbCount && p.value.Kind == yaml.ScalarNode && !isNull(p.value):
			d.errorf(d.pos(p.key), "%s stands beside the sections install, apply and delete; move it under one of them", wording.Quote(p.key.Value))
		case v == verbCount:
			d.unknownField(p.key, s.kind.String()+"s", verbNames())
		case v == config.InstallVerb && s.kind == config.Annotation:
			d.errorf(d.pos(p.key), "a kubelet can't set annotations; move them to apply")
		case inList && p.value.Kind == yaml.MappingNode && isSpelledOut(d.pairs(p.value)):
			parts = append(parts, part{fromField, v, section{s.kind, v}.appendItem(d, nil, p.value)})
		case d.shared[p.value]:
			parts = append(parts, part{fromAnchor, v, s.verbs[v].read(d, p.value)})
		default:
			parts = append(parts, part{fromField, v, s.verbs[v].read(d, p.value)})
		}
	}
	return parts
}

// verbOf returns verbCount for a word that is no verb.
func verbOf(word string) config.Verb {
	v := config.InstallVerb
	for v < verbCount && v.String() != word {
		v++
	}
	return v
}
