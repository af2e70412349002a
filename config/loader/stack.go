package loader

import "slices"

// stack holds lists that are yet to be joined; nil is the empty one.
// Equal stacks are one value, so what many hosts inherit is joined once, and the
// cost of joining is known before it is paid.
type stack[E any] struct {
	below   *stack[E]
	top     []E
	size    int
	charged bool
	joined  any
}

func (l *stack[E]) push(d *decoder, top []E) *stack[E] {
	if len(top) == 0 {
		return l
	}
	type identity struct {
		below *stack[E]
		top   *E
	}
	return once(d, identity{l, &top[0]}, func() *stack[E] {
		return &stack[E]{below: l, top: top, size: l.len() + len(top)}
	})
}

func (l *stack[E]) len() int {
	if l == nil {
		return 0
	}
	return l.size
}

// cost is how many entries joining will copy, the first time that it is asked.
func (l *stack[E]) cost() int {
	if l == nil || l.below == nil || l.charged {
		return 0
	}
	l.charged = true
	return l.size
}

// flatten returns what join makes of the lists, which it gets from the bottom up.
func flatten[E, R any](l *stack[E], join func([][]E) R) (result R) {
	if l == nil {
		return result
	}
	if l.joined == nil {
		var lists [][]E
		for s := l; s != nil; s = s.below {
			lists = append(lists, s.top)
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
