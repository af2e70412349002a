package outline

// remembered bounds the memory that anchors take. One is forgotten only when
// this many others were defined or used since its own last use.
const remembered = 50_000

// anchors holds the values of anchored nodes, in two generations.
type anchors[V any] struct {
	recent, older map[string]anchor[V]
	// latest is the highest offset of an anchor so far.
	latest int
}

type anchor[V any] struct {
	value  V
	offset int
}

func newAnchors[V any]() anchors[V] {
	return anchors[V]{recent: map[string]anchor[V]{}, older: map[string]anchor[V]{}}
}

// define yields to a node inside this one that took the same name, since the later anchor counts.
func (a *anchors[V]) define(name string, offset int, value V) {
	if a.latest <= offset || a.find(name).offset <= offset {
		a.keep(name, anchor[V]{value, offset})
	}
	a.latest = max(a.latest, offset)
}

func (a *anchors[V]) find(name string) anchor[V] {
	found, ok := a.recent[name]
	if !ok {
		if found, ok = a.older[name]; ok {
			a.keep(name, found)
		}
	}
	return found
}

func (a *anchors[V]) keep(name string, entry anchor[V]) {
	if len(a.recent) == remembered {
		a.recent, a.older = a.older, a.recent
		clear(a.recent)
	}
	a.recent[name] = entry
}
