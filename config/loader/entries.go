package loader

import (
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

// verbCount is the number of verbs.
const verbCount = config.DeleteVerb + 1

func verbNames() []string { return []string{"install", "apply", "delete"} }

// section reads the entries of one kind under one verb, in every form that the file allows.
type section struct {
	kind config.Kind
	verb config.Verb
}

func (s section) shape() shape[[]config.Entry] {
	item := anyOf(textSchema(), &schema{Type: []string{"object"}, AdditionalProperties: textSchema()})
	return shape[[]config.Entry]{anyOf(item, &schema{Type: []string{"array"}, Items: item}), func(d *decoder, n *yaml.Node) []config.Entry {
		var entries []config.Entry
		switch n.Kind {
		case yaml.MappingNode:
			pairs := d.pairs(n)
			if isSpelledOut(pairs) && len(pairs) > 1 {
				d.warnf(d.pos(n), `this map names a %s "key"; for one entry with a key and a value, start it with a dash`, s.kind)
			}
			entries = s.appendPairs(d, make([]config.Entry, 0, len(pairs)), pairs)
		case yaml.SequenceNode:
			entries = make([]config.Entry, 0, len(n.Content))
			for _, item := range n.Content {
				entries = s.appendItem(d, entries, follow(item))
			}
		default:
			entries = s.appendItem(d, nil, n)
		}
		return d.sortEntries(entries)
	}}
}

// appendItem reads one item of a list: text, {key, value, effect} or name: value.
func (s section) appendItem(d *decoder, entries []config.Entry, n *yaml.Node) []config.Entry {
	if d.shared[n] {
		type use struct {
			section
			item *yaml.Node
		}
		shared := d.once(use{s, n}, func() []config.Entry { return s.decodeItem(d, nil, n) })
		if !d.countCopies(d.pos(n), len(shared)) {
			return nil
		}
		return append(entries, shared...)
	}
	return s.decodeItem(d, entries, n)
}

func (s section) decodeItem(d *decoder, entries []config.Entry, n *yaml.Node) []config.Entry {
	if n.Kind != yaml.MappingNode {
		if text, ok := d.text(n); ok {
			return s.appendText(d, entries, d.pos(n), text)
		}
		return entries
	}
	pairs := d.pairs(n)
	if !isSpelledOut(pairs) {
		return s.appendPairs(d, entries, pairs)
	}
	entry, ok := config.Entry{Kind: s.kind, Pos: d.pos(n)}, true
	parts := map[string]*string{"key": &entry.Name, "value": &entry.Value}
	names := []string{"key", "value"}
	if s.kind == config.Taint {
		parts["effect"], names = &entry.Effect, append(names, "effect")
	}
	for _, p := range pairs {
		if part := parts[p.key.Value]; part == nil {
			d.unknownField(p.key, "an entry of "+s.kind.String()+"s", names)
			ok = false
		} else if text, valid := d.text(p.value); valid {
			*part = text
		} else {
			ok = false
		}
	}
	if !ok {
		return entries
	}
	return s.appendEntry(d, entries, entry)
}

// isSpelledOut reports whether a mapping is one entry with a field for each part.
func isSpelledOut(pairs []pair) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(pairs, func(p pair) bool { return p.key.Value == name })
	}
	return len(pairs) <= 4 && (has("key") || has("value") && len(pairs) > 1)
}

// appendText reads key=value. A comma separates several labels or taints, because they can't contain one.
func (s section) appendText(d *decoder, entries []config.Entry, pos config.Position, text string) []config.Entry {
	items := []string{text}
	if s.kind != config.Annotation && strings.Contains(text, ",") && d.countCopies(pos, splitCost*strings.Count(text, ",")) {
		items = strings.Split(text, ",")
	}
	for _, item := range items {
		if strings.TrimSpace(item) == "" {
			continue
		}
		key, value, hasValue := config.SplitEntry(s.kind, item)
		if !hasValue && s.kind != config.Taint && s.verb != config.DeleteVerb && config.CheckKeySyntax(key, false) == nil {
			d.errorf(pos, "%s %s has no value; write %[2]s=value, or %[2]s= for an empty one (inside [ ], put an item with a comma in quotes)", s.kind, key.Name)
			continue
		}
		entries = s.appendEntry(d, entries, config.Entry{Key: key, Value: value, Pos: pos})
	}
	return entries
}

func (s section) appendPairs(d *decoder, entries []config.Entry, pairs []pair) []config.Entry {
	for _, p := range pairs {
		if own, known := d.sharedPairs[sectionPair{s, p}]; known {
			entries = append(entries, own...)
			continue
		}
		start := len(entries)
		if entries = s.appendPair(d, entries, p); d.shared[p.key] {
			d.sharedPairs[sectionPair{s, p}] = slices.Clone(entries[start:])
		}
	}
	return entries
}

type sectionPair struct {
	section
	pair
}

// appendPair reads name: value. A taint's value is [value:]Effect.
func (s section) appendPair(d *decoder, entries []config.Entry, p pair) []config.Entry {
	entry := config.Entry{Kind: s.kind, Name: p.key.Value, Pos: d.pos(p.key)}
	if p.value.Kind != yaml.ScalarNode {
		if name := wording.Closest(entry.Name, verbNames()); name != "" && name != entry.Name {
			d.errorf(entry.Pos, "unknown section %s; did you mean %q?", wording.Quote(entry.Name), name)
			return entries
		}
	}
	var ok bool
	if entry.Value, ok = d.text(p.value); !ok {
		return entries
	}
	if s.kind == config.Taint {
		text := entry.Name
		switch {
		case entry.Value == "":
		case strings.Contains(entry.Value, ":") || !strings.Contains(text, "=") && wording.Closest(entry.Value, config.Effects()) == "":
			text += "=" + entry.Value
		default:
			text += ":" + entry.Value
		}
		entry.Key, entry.Value, _ = config.SplitEntry(config.Taint, text)
	}
	return s.appendEntry(d, entries, entry)
}

// maxAnnotationSize is the API's limit for all annotations of one object.
const maxAnnotationSize = 256 << 10

// keyUse is a key in one section.
type keyUse struct {
	key  config.Key
	verb config.Verb
}

// appendEntry validates one entry on its own, and adds it if it is valid.
func (s section) appendEntry(d *decoder, entries []config.Entry, e config.Entry) []config.Entry {
	use := keyUse{e.Key, s.verb}
	keyErr, known := d.keyErrors[use]
	if !known {
		keyErr = config.CheckKey(e.Key, s.verb)
		d.keyErrors[use] = keyErr
	}
	switch err := config.CheckValue(e.Key, e.Value); {
	case keyErr != nil:
		d.errorf(e.Pos, "%v", keyErr)
	case s.verb == config.DeleteVerb && e.Value != "":
		d.errorf(e.Pos, "delete removes a key whatever its value; write %s alone", e.Key)
	case err != nil:
		d.errorf(e.Pos, "%v", err)
	case len(e.Name)+len(e.Value) > maxAnnotationSize:
		d.errorf(e.Pos, "annotation %s is larger than the 256 KiB that a Node's annotations may total; shorten it", e.Name)
	default:
		if s.kind == config.Label && slices.Contains(config.Effects(), e.Value) {
			d.warnf(e.Pos, "label %s looks like a taint, and is set as a label; for a taint, write %s:%s under taints", e.With(e.Value), e.Name, e.Value)
		}
		return append(entries, e)
	}
	return entries
}

// sortEntries sorts one section of one level, and keeps each key once.
func (d *decoder) sortEntries(entries []config.Entry) []config.Entry {
	slices.SortFunc(entries, func(a, b config.Entry) int {
		if order := cmp.Compare(a.Name, b.Name); order != 0 && a.Kind == b.Kind {
			return order
		}
		return cmp.Or(a.Compare(b.Key), a.Pos.Compare(b.Pos))
	})
	kept := entries[:0]
	for _, e := range entries {
		if last := len(kept) - 1; last < 0 || kept[last].Key != e.Key {
			kept = append(kept, e)
		} else {
			d.checkSameValue(kept[last], e)
		}
	}
	return slices.Clip(kept)
}
