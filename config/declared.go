package config

import "slices"

// declared is the parts of one level, by kind and verb.
type declared [kindCount]byVerb

type byVerb [verbCount]*stack[Entry]

func (r *declared) add(d *decoder, parts []part) {
	for _, p := range parts {
		// Entries are sorted by kind, and those of installFlags can be of two.
		for rest := p.entries; len(rest) > 0; {
			kind := rest[0].Kind
			n, _ := search(rest, Key{Kind: kind + 1})
			r[kind][p.verb], rest = r[kind][p.verb].push(d, rest[:n:n]), rest[n:]
		}
	}
}

// total adds up one measure of all the stacks.
func (r *declared) total(measure func(*stack[Entry]) int) (sum int) {
	for _, verbs := range r {
		for _, parts := range verbs {
			sum += measure(parts)
		}
	}
	return sum
}

func (r *declared) own(d *decoder) (own OwnRules) {
	for _, verbs := range r {
		if rules := verbs.rules(d); !rules.Empty() {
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
	rules := Rules{flatten(r[installVerb], join), flatten(r[applyVerb], join), flatten(r[deleteVerb], join)}
	if len(rules.Apply) == 0 || len(rules.Delete) == 0 {
		return rules
	}
	once(d, r, func() bool {
		for applied, deleted := range clashes(rules.Apply, rules.Delete) {
			d.errorf(deleted.Pos, "%s %s is deleted here and applied on line %d; keep one", applied.Kind, applied.Key, applied.Pos.Line)
		}
		return true
	})
	return rules
}
