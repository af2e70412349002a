package config

import "slices"

// declared is the parts of one level. Only those of one kind, origin and verb are joined,
// so that what many hosts share isn't copied for what each has of its own.
type declared [kindCount][originCount]byVerb

type byVerb [verbCount]*stack[Entry]

func (r *declared) add(d *decoder, parts []part) {
	for _, p := range parts {
		// Entries are sorted by kind, and those of installFlags can be of two.
		for rest := p.entries; len(rest) > 0; {
			kind := rest[0].Kind
			n, _ := search(rest, Key{Kind: kind + 1})
			verbs := &r[kind][p.origin]
			verbs[p.verb], rest = verbs[p.verb].push(d, rest[:n:n]), rest[n:]
		}
	}
}

// total adds up one measure of all the stacks.
func (r *declared) total(measure func(*stack[Entry]) int) (sum int) {
	for _, origins := range r {
		for _, verbs := range origins {
			for _, parts := range verbs {
				sum += measure(parts)
			}
		}
	}
	return sum
}

func (r *declared) own(d *decoder) (own OwnRules) {
	for _, origins := range r {
		firstOfKind := len(own)
		for _, verbs := range origins {
			if verbs == (byVerb{}) {
				continue
			}
			rules := verbs.rules(d)
			d.checkClashes(rules.Apply, rules.Delete)
			for _, other := range own[firstOfKind:] {
				d.checkValues(rules.Install, other.Install)
				d.checkValues(rules.Apply, other.Apply)
				d.checkClashes(rules.Apply, other.Delete)
				d.checkClashes(other.Apply, rules.Delete)
			}
			own = append(own, rules)
		}
	}
	return own
}

// inherited returns the rules of the defaults or a group. from is its name, as in [Entry.From].
func (r *declared) inherited(d *decoder, from string) Rules {
	named := func(entries []Entry) []Entry {
		entries = slices.Clone(entries)
		for i := range entries {
			entries[i].From = from
		}
		return entries
	}
	rules := r.own(d).Joined()
	return Rules{named(rules.Install), named(rules.Apply), named(rules.Delete)}
}

func (r byVerb) rules(d *decoder) Rules {
	join := func(lists [][]Entry) []Entry {
		if len(lists) == 1 {
			return lists[0]
		}
		return d.sortEntries(slices.Concat(lists...))
	}
	return Rules{flatten(r[installVerb], join), flatten(r[applyVerb], join), flatten(r[deleteVerb], join)}
}

// checkValues refuses a key that two lists give different values.
func (d *decoder) checkValues(a, b []Entry) {
	if len(a) > len(b) {
		a, b = b, a
	}
	d.oncePerPair(a, b, func() {
		for _, e := range a {
			if other := Find(b, e.Key); other != nil {
				d.checkSameValue(e, *other)
			}
		}
	})
}

func (d *decoder) checkClashes(applied, deleted []Entry) {
	d.oncePerPair(applied, deleted, func() {
		for applied, deleted := range clashes(applied, deleted) {
			d.errorf(deleted.Pos, "%s %s is deleted here and applied on line %d; keep one", applied.Kind, applied.Key, applied.Pos.Line)
		}
	})
}

// oncePerPair runs a check of two lists for the first host that has both.
func (d *decoder) oncePerPair(a, b []Entry, check func()) {
	if len(a) > 0 && len(b) > 0 {
		once(d, [2]*Entry{&a[0], &b[0]}, func() bool { check(); return true })
	}
}
