package config

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/nodectl/nodectl/config/internal/wording"
)

// HasNode reports whether the file expects a Node for the host. Every host has one, except a plain k0s controller.
func (c *Cluster) HasNode(host *Host) bool { return c.K0s == nil || host.Role != Controller }

// RulesFor combines the defaults, the groups and the host's own rules for one Node. matched holds the groups that
// selected the Node, and host is nil if the Node has no host entry.
//
// Install is empty unless the host has a transport. All lists are empty for a host that has no Node. If Delete
// covers a key in Apply, Apply wins.
//
// The error is [Problems]. It is safe to call from several goroutines.
func (c *Cluster) RulesFor(host *Host, matched []*Group) (Rules, error) {
	if host == nil {
		host = &Host{}
	}
	if !c.HasNode(host) {
		return Rules{}, nil
	}
	reaching := func(r Rules) Rules {
		if !host.Reachable() {
			r.Install = nil
		}
		return r
	}

	var membership Rules
	groups := slices.Concat(host.Groups, matched)
	seen, layers := make(map[*Group]bool, len(groups)), make([]Rules, 0, len(groups))
	for i, group := range groups {
		if seen[group] {
			continue
		}
		seen[group] = true
		if rules := reaching(group.Rules); !rules.Empty() {
			layers = append(layers, rules)
		}
		if i < len(host.Groups) && !group.NoLabel {
			membership.Apply = append(membership.Apply, Entry{Key{Name: GroupLabelPrefix + group.Name}, "true", group.Pos, "group " + group.Name})
		}
	}
	slices.SortFunc(membership.Apply, func(a, b Entry) int { return a.Compare(b.Key) })
	own := host.Rules.Joined()
	fromGroups, problems := combineGroups(layers, own, host.Name)
	rules := reaching(c.Defaults).overriddenBy(fromGroups.overriddenBy(reaching(own).overriddenBy(membership)))
	if problems = append(problems, undoneByKubelet(rules)...); len(problems) > 0 {
		return Rules{}, problems.Sorted()
	}
	return rules, nil
}

// overriddenBy returns the rules with those of a higher level set over them.
func (r Rules) overriddenBy(high Rules) Rules {
	return Rules{
		Install: union(r.Install, high.Install),
		Apply:   union(without(r.Apply, high.Delete), high.Apply),
		Delete:  union(without(r.Delete, high.Apply), high.Delete),
	}
}

// union merges two sorted lists. For a key in both, it keeps high's entry.
func union(low, high []Entry) []Entry {
	if len(low) == 0 {
		return high
	}
	if len(high) == 0 {
		return low
	}
	merged := make([]Entry, 0, len(low)+len(high))
	for _, e := range high {
		i, found := search(low, e.Key)
		merged = append(append(merged, low[:i]...), e)
		if found {
			i++
		}
		low = low[i:]
	}
	return append(merged, low...)
}

// without returns the entries that no key in others covers.
func without(entries, others []Entry) []Entry {
	covered := func(e Entry) bool { return Covering(others, e.Key) != nil }
	if len(others) == 0 || !slices.ContainsFunc(entries, covered) {
		return entries
	}
	return slices.DeleteFunc(slices.Clone(entries), covered)
}

func search(entries []Entry, key Key) (int, bool) {
	return slices.BinarySearchFunc(entries, key, func(e Entry, key Key) int { return e.Compare(key) })
}

// Find returns a key's entry in one of the lists of [Rules], or nil.
func Find(entries []Entry, key Key) *Entry {
	if i, found := search(entries, key); found {
		return &entries[i]
	}
	return nil
}

// Covering works like [Find], but also finds a taint that is deleted with every effect.
func Covering(entries []Entry, key Key) *Entry {
	if e := Find(entries, key); e != nil || key.Effect == "" {
		return e
	}
	return Find(entries, Key{Kind: key.Kind, Name: key.Name})
}

// Clashes yields each applied entry together with a deleted entry that covers it. It loops over the shorter list,
// because many hosts may share the longer one.
func Clashes(applied, deleted []Entry) iter.Seq2[Entry, Entry] {
	return func(yield func(Entry, Entry) bool) {
		if len(applied) < len(deleted) {
			for _, a := range applied {
				if d := Covering(deleted, a.Key); d != nil && !yield(a, *d) {
					return
				}
			}
			return
		}
		for _, d := range deleted {
			for i, _ := search(applied, d.Key); i < len(applied) && d.Covers(applied[i].Key); i++ {
				if !yield(applied[i], d) {
					return
				}
			}
		}
	}
}

// disagreements lists the keys that two groups set differently and that the host doesn't set itself.
func disagreements(earlier, later, own Rules, host string) Problems {
	var problems Problems
	report := func(a, b Entry, how string) {
		where := "a host entry for the Node"
		if host != "" {
			where = "host " + host
		}
		problems = append(problems, Problem{a.Pos, fmt.Sprintf("%s and %s (line %d) disagree about %s %s: %s; make them agree, or set the key on %s",
			a.From, b.From, b.Pos.Line, a.Kind, a.Key, how, where)})
	}
	hostDecides := func(key Key) bool {
		return Find(own.Apply, key) != nil || Covering(own.Delete, key) != nil
	}
	for _, e := range later.Install {
		if other := Find(earlier.Install, e.Key); other != nil && other.Value != e.Value && Find(own.Install, e.Key) == nil {
			report(e, *other, "they install "+wording.Quote(e.Value)+" and "+wording.Quote(other.Value))
		}
	}
	for _, e := range later.Apply {
		if other := Find(earlier.Apply, e.Key); other != nil && other.Value != e.Value && !hostDecides(e.Key) {
			report(e, *other, "they apply "+wording.Quote(e.Value)+" and "+wording.Quote(other.Value))
		}
	}
	for _, sides := range [][2][]Entry{{later.Apply, earlier.Delete}, {earlier.Apply, later.Delete}} {
		for applied, deleted := range Clashes(sides[0], sides[1]) {
			if !hostDecides(applied.Key) {
				report(applied, deleted, "the first applies it and the second deletes it")
			}
		}
	}
	return problems
}

// undoneByKubelet lists the changes that the kubelet's own flags would undo at its next start.
func undoneByKubelet(rules Rules) Problems {
	var problems Problems
	for _, installed := range rules.Install {
		if !Reasserted(installed.Key) {
			continue
		}
		applied := Find(rules.Apply, installed.Key)
		if other := cmp.Or(applied, Find(rules.Delete, installed.Key)); other != nil && (applied == nil || applied.Value != installed.Value) {
			problems = append(problems, Problem{other.Pos, fmt.Sprintf(
				"the kubelet would put back %s, under install on line %d, at every start; give both the same value, or drop one",
				installed.With(installed.Value), installed.Pos.Line)})
		}
	}
	return problems
}
