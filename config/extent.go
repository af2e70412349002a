package config

import "strings"

// extent is what a node amounts to once its aliases are followed. The counts stop just past their limits.
// With a fifth field the compiler would pass it through memory, and a skim would take twice as long or more.
type extent struct {
	// entries is how many keys merging the node brings, or about how many items a text lists.
	entries int32
	// values is what the node holds when it is written out, and aliased the part of that which comes by alias.
	values, aliased int32
	form            form
}

// form is how many levels a node has under it, plus the marks that change how it is counted.
type form uint32

const (
	isAlias form = 1 << (16 + iota)
	isList
	mergeKey
	configKey
	apiVersionKey
	// plainlyCluster is a map with the cluster's apiVersion, and mayBeObject one with another or a merge key.
	plainlyCluster
	mayBeObject
)

func (e extent) is(mark form) bool { return e.form&mark != 0 }

func (e extent) depth() int { return int(e.form % isAlias) }

func (e extent) marked(mark form) extent {
	e.form |= mark
	return e
}

func scalarExtent(text string, anchored bool) extent {
	e := extent{values: int32(1 + len(text)/textPerValue)}
	switch text {
	case "<<":
		e.form = mergeKey
	case "config":
		e.form = configKey
	case "apiVersion":
		e.form = apiVersionKey
	}
	if anchored {
		e.entries = int32(strings.Count(text, ","))
	}
	return e
}

func emptyExtent(list bool) extent {
	if list {
		return extent{values: 1, form: isList}
	}
	return extent{values: 1}
}

func (e extent) byAlias() extent {
	e.aliased = e.values
	return e.marked(isAlias)
}

// withItem adds to a list, and also returns how many entries that copies.
func (e extent) withItem(item extent) (_ extent, copies int) {
	if item.is(isAlias) {
		copies = int(item.entries)
	}
	return e.with(item), copies
}

// withPair adds to a map, and also returns how many entries that copies.
func (e extent) withPair(key, value extent) (_ extent, copies int) {
	// A key adds only its length.
	if value.values += key.values - 1; key.is(isAlias) {
		value.aliased += key.values - 1
	}
	if !key.is(mergeKey) {
		value.entries = 1
		return e.with(value), 0
	}
	if value.is(isAlias) || !value.is(isList) { // A list's items are paid for.
		copies = int(value.entries)
	}
	return e.with(value), copies
}

func (e extent) with(inner extent) extent {
	return extent{
		entries: min(e.entries+inner.entries, maxCopies+1),
		values:  min(e.values+inner.values, maxAliased+1),
		aliased: min(e.aliased+inner.aliased, maxAliased+1),
		form:    e.form + form(max(0, inner.depth()+1-e.depth())),
	}
}
