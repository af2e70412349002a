package config

import (
	"cmp"
	"slices"
)

// combineGroups sets each group's rules over those of the groups before it, and lists their disagreements.
//
// Only entries with the same name can affect each other, so it combines one name at a time.
// Combining whole groups would copy all earlier entries once for each group.
func combineGroups(groups []Rules, own Rules, host string) (combined Rules, problems Problems) {
	if len(groups) == 1 {
		return groups[0], nil // Many hosts may share its lists.
	}
	parts := make([]namedRules, 0, len(groups))
	for i, rules := range groups {
		for !rules.Empty() {
			part := namedRules{group: i}
			part.name, part.rules, rules = rules.cutFirstName()
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b namedRules) int { return cmp.Or(a.name.Compare(b.name), cmp.Compare(a.group, b.group)) })
	var rules Rules
	for i, part := range parts {
		problems = append(problems, disagreements(rules, part.rules, own, host)...)
		rules = rules.overriddenBy(part.rules)
		if i+1 == len(parts) || parts[i+1].name != part.name {
			combined = Rules{append(combined.Install, rules.Install...), append(combined.Apply, rules.Apply...), append(combined.Delete, rules.Delete...)}
			rules = Rules{}
		}
	}
	return combined, problems
}

// namedRules are one group's entries for one name.
type namedRules struct {
	// name has no effect.
	name  Key
	group int
	rules Rules
}

// cutFirstName splits rules that are not empty into the entries for the name that sorts first, and the rest.
func (r Rules) cutFirstName() (name Key, first, rest Rules) {
	found := false
	for _, entries := range [...][]Entry{r.Install, r.Apply, r.Delete} {
		if len(entries) > 0 && (!found || entries[0].Compare(name) < 0) {
			name, found = Key{Kind: entries[0].Kind, Name: entries[0].Name}, true
		}
	}
	cut := func(entries []Entry) (first, rest []Entry) {
		n := 0
		for n < len(entries) && name.Covers(entries[n].Key) {
			n++
		}
		return entries[:n], entries[n:]
	}
	first.Install, rest.Install = cut(r.Install)
	first.Apply, rest.Apply = cut(r.Apply)
	first.Delete, rest.Delete = cut(r.Delete)
	return name, first, rest
}
