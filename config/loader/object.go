package loader

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config/internal/wording"
)

// field is one key of an object that fills a T.
type field[T any] struct {
	name   string
	schema *schema // nil for a field that is always refused
	needs  distro
	// skip reports whether a value counts as if the field were not there.
	skip     func(n *yaml.Node) bool
	required bool
	read     func(d *decoder, n *yaml.Node) func(*T)
}

// with returns a field whose value is applied to a T by a function.
func with[T, V any](name, doc string, s shape[V], apply func(into *T, d *decoder, value V)) field[T] {
	return field[T]{name: name, schema: s.schema.described(doc), skip: isEmpty, read: func(d *decoder, n *yaml.Node) func(*T) {
		value := s.read(d, n)
		return func(into *T) { apply(into, d, value) }
	}}
}

// set returns a field whose value replaces one part of a T.
func set[T, V any](name, doc string, s shape[V], part func(*T) *V) field[T] {
	return with(name, doc, s, func(into *T, _ *decoder, value V) { *part(into) = value })
}

// nested returns a field whose value is an object, which is applied to one part of a T.
func nested[T, V any](name, doc string, s shape[patch[V]], part func(*T) *V) field[T] {
	return with(name, doc, s, func(into *T, _ *decoder, p patch[V]) { p.apply(part(into)) })
}

// refused returns a field that is always an error, with a more helpful message than "unknown field".
func refused[T any](name, why string) field[T] {
	return field[T]{name: name, skip: func(*yaml.Node) bool { return false }, read: func(d *decoder, n *yaml.Node) func(*T) {
		d.errorf(d.pos(n), "%s: %s", name, why)
		return func(*T) {}
	}}
}

// evenIfNull makes a field count even when it has no value, as in "k0s:".
func (f field[T]) evenIfNull() field[T] {
	f.skip = func(*yaml.Node) bool { return false }
	return f
}

// evenIfEmpty makes a field count when it is an empty map or list, but not when it is null.
func (f field[T]) evenIfEmpty() field[T] { f.skip = isNull; return f }

func (f field[T]) mandatory() field[T] { f.required = true; return f }

// patch is a decoded object: the fields that the file gives, ready to be applied to a value. Defaults and
// inheritance both work by applying patches in order.
type patch[T any] []edit[T]

type edit[T any] struct {
	*field[T]
	key   *yaml.Node
	apply func(*T)
}

func (p patch[T]) apply(into *T) {
	for _, e := range p {
		e.apply(into)
	}
}

// over returns a copy of base with the patch applied.
func (p patch[T]) over(base T) T {
	p.apply(&base)
	return base
}

func (p patch[T]) find(name string) *edit[T] {
	for i := range p {
		if p[i].name == name {
			return &p[i]
		}
	}
	return nil
}

// object returns the shape of a map with known keys. where is its name in messages.
func object[T any](where string, fields ...field[T]) shape[patch[T]] {
	s := &schema{Type: orNull("object"), Properties: map[string]*schema{}, AdditionalProperties: never()}
	byName := map[string]*field[T]{}
	var names []string
	for i, f := range fields {
		byName[f.name] = &fields[i]
		if f.schema != nil {
			s.Properties[f.name] = f.schema
			names = append(names, f.name)
		}
		if f.required {
			s.Required = append(s.Required, f.name)
		}
	}
	want := "a map of fields for " + where
	return shape[patch[T]]{s, func(d *decoder, n *yaml.Node) patch[T] {
		var pairs []pair
		if d.is(n, yaml.MappingNode, want) {
			pairs = d.pairs(n)
		} else if !isNull(n) {
			return nil
		}
		edits := make(patch[T], 0, len(pairs))
		for _, p := range pairs {
			switch f := byName[p.key.Value]; {
			case f == nil && s.PatternProperties != nil && strings.HasPrefix(p.key.Value, extensionPrefix):
			case f == nil:
				d.unknownField(p.key, where, names)
			case f.skip(p.value):
			case f.needs != anyDistro && f.needs&d.distro == 0:
				d.errorf(d.pos(p.key), "%s %s", f.name, d.distro.lacks(f.needs))
			default:
				edits = append(edits, edit[T]{f, p.key, f.read(d, p.value)})
			}
		}
		for _, name := range s.Required {
			if edits.find(name) == nil {
				d.errorf(d.pos(n), "%s needs a %s", where, name)
			}
		}
		return edits
	}}
}

// extensionPrefix starts the top-level keys that only hold anchors.
const extensionPrefix = "x-"

func (d *decoder) unknownField(key *yaml.Node, where string, names []string) {
	type use struct {
		key   *yaml.Node
		where string
	}
	fix := d.once(use{key, where}, func() string {
		if name, _, noSpace := strings.Cut(key.Value, ":"); noSpace && slices.Contains(names, name) {
			return "put a space after the colon"
		}
		return wording.Suggest(key.Value, names)
	})
	d.errorf(d.pos(key), "unknown field %s in %s; %s", wording.QuoteKey(key.Value), where, fix)
}
