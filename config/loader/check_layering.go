package loader

import (
	"errors"

	"github.com/nodectl/nodectl/config"
)

// checkLayering asks RulesFor about every host. It asks on a copy of the file
// that keeps only the keys which can conflict, and once for hosts that are alike
// in those, so the cost doesn't grow with hosts times inherited keys.
func (d *decoder) checkLayering(c *config.Cluster) {
	contested := contestedKeys(c.Groups)
	narrowed := make(map[*config.Entry][]config.Entry, len(c.Hosts))
	narrowList := func(entries []config.Entry) []config.Entry {
		kept, done := narrowed[first(entries)]
		if !done {
			for _, e := range entries {
				if config.Reasserted(e.Key) || contested[config.Key{Kind: e.Kind, Name: e.Name}] {
					kept = append(kept, e)
				}
			}
			narrowed[first(entries)] = kept
		}
		return kept
	}
	narrow := func(r config.Rules) config.Rules {
		return config.Rules{Install: narrowList(r.Install), Apply: narrowList(r.Apply), Delete: narrowList(r.Delete)}
	}

	small := config.Cluster{K0s: c.K0s, Defaults: narrow(c.Defaults)}
	groups := map[*config.Group]*config.Group{}
	for _, g := range c.Groups {
		groups[g] = &config.Group{Name: g.Name, Rules: narrow(g.Rules)}
	}
	type combination struct {
		groups    **config.Group
		lists     [int(kindCount) * int(originCount)][verbCount]*config.Entry
		reachable bool
	}
	checked := map[combination]bool{}
	for _, h := range c.Hosts {
		var rules config.OwnRules
		key := combination{groups: first(h.Groups), reachable: h.Reachable()}
		for i, own := range h.Rules {
			if own = narrow(own); !own.Empty() {
				rules, key.lists[i] = append(rules, own), [...]*config.Entry{first(own.Install), first(own.Apply), first(own.Delete)}
			}
		}
		if checked[key] || !c.HasNode(h) || d.halted {
			continue
		}
		checked[key] = true
		host := config.Host{Name: h.Name, Transport: h.Transport, Role: h.Role, Rules: rules}
		for _, g := range h.Groups {
			if !groups[g].Rules.Empty() {
				host.Groups = append(host.Groups, groups[g])
			}
		}
		var problems config.Problems
		if _, err := small.RulesFor(&host, nil); errors.As(err, &problems) {
			for _, p := range problems {
				d.errorf(p.Pos, "%s", p.Message)
			}
		}
	}
}

// contestedKeys finds the keys, without their effects, that groups say different things about.
func contestedKeys(groups []*config.Group) map[config.Key]bool {
	type wish struct {
		deleted bool
		value   string
	}
	wishes, contested := map[config.Key]wish{}, map[config.Key]bool{}
	for _, g := range groups {
		for v, entries := range [verbCount][]config.Entry{g.Rules.Install, g.Rules.Apply, g.Rules.Delete} {
			for _, e := range entries {
				key, this := config.Key{Kind: e.Kind, Name: e.Name}, wish{config.Verb(v) == config.DeleteVerb, e.Value}
				if other, found := wishes[key]; found && other != this {
					contested[key] = true
				}
				wishes[key] = this
			}
		}
	}
	return contested
}
