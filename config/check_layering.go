package config

import (
	"errors"
)

// checkLayering asks RulesFor about every host. It asks on a copy of the file
// that keeps only the keys which can conflict, and once for hosts that are alike
// in those, so the cost doesn't grow with hosts times inherited keys.
func (d *decoder) checkLayering(c *Cluster) {
	contested := contestedKeys(c.Groups)
	narrowed := make(map[*Entry][]Entry, len(c.Hosts))
	narrowList := func(entries []Entry) []Entry {
		kept, done := narrowed[first(entries)]
		if !done {
			for _, e := range entries {
				if Reasserted(e.Key) || contested[Key{Kind: e.Kind, Name: e.Name}] {
					kept = append(kept, e)
				}
			}
			narrowed[first(entries)] = kept
		}
		return kept
	}
	narrow := func(r Rules) Rules { return Rules{narrowList(r.Install), narrowList(r.Apply), narrowList(r.Delete)} }

	small := Cluster{K0s: c.K0s, Defaults: narrow(c.Defaults)}
	groups := map[*Group]*Group{}
	for _, g := range c.Groups {
		groups[g] = &Group{Name: g.Name, Rules: narrow(g.Rules)}
	}
	type combination struct {
		groups    **Group
		lists     [int(kindCount) * int(originCount)][verbCount]*Entry
		reachable bool
	}
	checked := map[combination]bool{}
	for _, h := range c.Hosts {
		var rules OwnRules
		key := combination{groups: first(h.Groups), reachable: h.Reachable()}
		for i, own := range h.Rules {
			if own = narrow(own); !own.Empty() {
				rules, key.lists[i] = append(rules, own), [...]*Entry{first(own.Install), first(own.Apply), first(own.Delete)}
			}
		}
		if checked[key] || !c.HasNode(h) || d.halted {
			continue
		}
		checked[key] = true
		host := Host{Name: h.Name, Transport: h.Transport, Role: h.Role, Rules: rules}
		for _, g := range h.Groups {
			if !groups[g].Rules.Empty() {
				host.Groups = append(host.Groups, groups[g])
			}
		}
		var problems Problems
		if _, err := small.RulesFor(&host, nil); errors.As(err, &problems) {
			for _, p := range problems {
				d.errorf(p.Pos, "%s", p.Message)
			}
		}
	}
}

// contestedKeys finds the keys, without their effects, that groups say different things about.
func contestedKeys(groups []*Group) map[Key]bool {
	type wish struct {
		deleted bool
		value   string
	}
	wishes, contested := map[Key]wish{}, map[Key]bool{}
	for _, g := range groups {
		for v, entries := range [verbCount][]Entry{g.Rules.Install, g.Rules.Apply, g.Rules.Delete} {
			for _, e := range entries {
				key, this := Key{Kind: e.Kind, Name: e.Name}, wish{verb(v) == deleteVerb, e.Value}
				if other, found := wishes[key]; found && other != this {
					contested[key] = true
				}
				wishes[key] = this
			}
		}
	}
	return contested
}
