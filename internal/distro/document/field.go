package document

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodectl/nodectl/config"
)

// Field is the path of a value in a document. Tabs separate its keys, because keys may have dots.
type Field string

// FieldOf returns the field with these keys.
func FieldOf(keys ...string) Field { return Field(strings.Join(keys, "\t")) }

// Keys returns the field's keys.
func (f Field) Keys() []string { return strings.Split(string(f), "\t") }

// String returns the field's name for people.
func (f Field) String() string { return strings.ReplaceAll(string(f), "\t", ".") }

// In reports whether the field is the one with these keys, or is inside it.
func (f Field) In(keys ...string) bool {
	return strings.HasPrefix(string(f)+"\t", string(FieldOf(keys...))+"\t")
}

// Of returns the field's value in a document, or nil.
func (f Field) Of(doc config.Document) any { return Get(doc, f.Keys()...) }

// Set gives the field a value. nil deletes it, along with the sections that it leaves empty.
func (f Field) Set(doc config.Document, value any) {
	keys := f.Keys()
	if value != nil {
		Put(doc, value, keys...)
		return
	}
	for Drop(doc, keys...); len(keys) > 1 && len(Section(doc, keys[:len(keys)-1]...)) == 0; Drop(doc, keys...) {
		keys = keys[:len(keys)-1]
	}
}

// Section returns the section at a path, or nil.
func Section(doc config.Document, path ...string) config.Document {
	section, _ := Get(doc, path...).(config.Document)
	return section
}

// Fields returns the fields that have a value, in order. A list is one value.
func Fields(doc config.Document) []Field {
	var fields []Field
	for _, key := range slices.Sorted(maps.Keys(doc)) {
		section, isSection := doc[key].(config.Document)
		for _, inner := range Fields(section) {
			fields = append(fields, FieldOf(key, string(inner)))
		}
		if !isSection && doc[key] != nil {
			fields = append(fields, Field(key))
		}
	}
	return fields
}

// Union returns the fields that are in any of the lists, in order.
func Union(lists ...[]Field) []Field {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Without returns the fields that are not among the others.
func Without(fields, others []Field) []Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return slices.Contains(others, f) })
}

// Same reports whether two values mean the same, however they are spelt.
func Same(a, b any) bool { return Includes(a, b) && Includes(b, a) }

// Includes reports whether have is the same as want in all that want sets. A missing value is the same as a zero.
func Includes(have, want any) bool {
	switch want := want.(type) {
	case config.Document:
		section, _ := have.(config.Document)
		return !slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(key string) bool { return !Includes(section[key], want[key]) })
	case []any:
		list, _ := have.([]any)
		return slices.EqualFunc(list, want, Includes)
	case nil:
		return true
	}
	if have == nil {
		return slices.ContainsFunc([]string{`""`, "false", "0"}, func(zero string) bool { return sameText(zero, Show(want)) })
	}
	return sameText(Show(have), Show(want))
}

// sameText compares durations and quantities by their size, and lists of key=value in any order.
func sameText(a, b string) bool {
	if a == b {
		return true
	}
	x, xErr := time.ParseDuration(a)
	y, yErr := time.ParseDuration(b)
	if xErr == nil && yErr == nil {
		return x == y
	}
	p, pErr := resource.ParseQuantity(a)
	q, qErr := resource.ParseQuantity(b)
	if pErr == nil && qErr == nil {
		return p.Equal(q)
	}
	return strings.Contains(a, "=") && slices.Equal(slices.Sorted(strings.SplitSeq(a, ",")), slices.Sorted(strings.SplitSeq(b, ",")))
}
