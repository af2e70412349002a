package config

import "slices"

// layers is a stack of lists that are yet to be joined; nil is the empty one.
// Equal stacks are one value, so what many hosts inherit is joined once, and the
// cost of joining is known before it is paid.
type layers[E any] struct {
	below   *layers[E]
	top     []E
	size    int
	charged bool
	joined  any
}

func (l *layers[E]) push(d *decoder, top []E) *layers[E] {
	if len(top) == 0 {
		return l
	}
	type identity struct {
		below *layers[E]
		top   *E
	}
	return once(d, identity{l, &top[0]}, func() *layers[E] {
		return &layers[E]{below: l, top: top, size: l.len() + len(top)}
	})
}

func (l *layers[E]) len() int {
	if l == nil {
		return 0
	}
	return l.size
}

// cost is how many entries joining will copy, the first time that it is asked.
func (l *layers[E]) cost() int {
	if l == nil || l.below == nil || l.charged {
		return 0
	}
	l.charged = true
	return l.size
}

// flatten returns what join makes of the lists, which it gets from the bottom up.
func flatten[E, R any](l *layers[E], join func([][]E) R) (result R) {
	if l == nil {
		return result
	}
	if l.joined == nil {
		var lists [][]E
		for layer := l; layer != nil; layer = layer.below {
			lists = append(lists, layer.top)
		}
		slices.Reverse(lists)
		l.joined = join(lists)
	}
	return l.joined.(R)
}

// override joins lists so that an item displaces those of its name in lower lists.
func override[E any](lists [][]E, name func(E) string) []E {
	highest := map[string]int{}
	for i, list := range lists {
		for _, item := range list {
			highest[name(item)] = i
		}
	}
	joined := make([]E, 0, len(highest))
	for i, list := range lists {
		for _, item := range list {
			if highest[name(item)] == i {
				joined = append(joined, item)
			}
		}
	}
	return slices.Clip(joined)
}

func toMap(all []setting) map[string]string {
	m := make(map[string]string, len(all))
	for _, s := range all {
		m[s.name] = s.value
	}
	return m
}
