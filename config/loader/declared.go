package loader

import (
	"slices"

	"github.com/nodectl/nodectl/config"
)

// declared is the parts of one level. Only those of one kind, origin and verb are joined,
// so that what many hosts share isn't copied for what each has of its own.
type declared [kindCount][originCount]byVerb

const kindCount = config.Annotation + 1

type byVerb [verbCount]*stack[config.Entry]

func (r *declared) add(d *decoder, parts []part) {
	for _, p := range parts {
		// Entries are sorted by kind, and those of installFlags can be of two.
		for rest := p.entries; len(rest) > 0; {
			kind := rest[0].Kind
			n, _ := slices.BinarySearchFunc(rest, kind+1, func(e config.Entry, k config.Kind) int { return int(e.Kind) - int(k) })
			verbs := &r[kind][p.origin]
			verbs[p.verb], rest = verbs[p.verb].push(d, rest[:n:n]), rest[n:]
		}
	}
}

// total adds up one measure of all the stacks.
func (r *declared) total(measure func(*stack[config.Entry]) int) (sum int) {
	for _, origins := range r {
		for _, verbs := range origins {
			for _, parts := range verbs {
				sum += measure(parts)
			}
		}
	}
	return sum
}

func (r *declared) own(d *decoder) (own config.OwnRules) {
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
func (r *declared) inherited(d *decoder, from string) config.Rules {
	named := func(entries []config.Entry) []config.Entry {
		entries = slices.Clone(entries)
		for i := range entries {
			entries[i].From = from
		}
		return entries
	}
	rules := r.own(d).Joined()
	return config.Rules{Install: named(rules.Install), Apply: named(rules.Apply), Delete: named(rules.Delete)}
}

func (r byVerb) rules(d *decoder) config.Rules {
	join := func(lists [][]config.Entry) []config.Entry {
		if len(lists) == 1 {
			return lists[0]
		}
		return d.sortEntries(slices.Concat(lists...))
	}
	return config.Rules{Install: flatten(r[config.InstallVerb], join), Apply: flatten(r[config.ApplyVerb], join), Delete: flatten(r[config.DeleteVerb], join)}
}

// checkValues refuses a key that two lists give different values.
func (d *decoder) checkValues(a, b []config.Entry) {
	if len(a) > len(b) {
		a, b = b, a
	}
	d.oncePerPair(a, b, func() {
		for _, e := range a {
			if other := config.Find(b, e.Key); other != nil {
				d.checkSameValue(e, *other)
			}
		}
	})
}

func (d *decoder) checkClashes(applied, deleted []config.Entry) {
	d.oncePerPair(applied, deleted, func() {
		for applied, deleted := range config.Clashes(applied, deleted) {
			d.errorf(deleted.Pos, "%s %s is deleted here and applied on line %d; keep one", applied.Kind, applied.Key, applied.Pos.Line)
		}
	})
}

// oncePerPair runs a check of two lists for the first host that has both.
func (d *decoder) oncePerPair(a, b []config.Entry, check func()) {
	if len(a) > 0 && len(b) > 0 {
		once(d, [2]*config.Entry{&a[0], &b[0]}, func() bool { check(); return true })
	}
}
