package loader

import (
	"errors"

	"github.com/nodectl/nodectl/config"
)

// checkLayering reports the problems that [config.Cluster.RulesFor] would find for the hosts.
// It uses a copy of the file with only the keys that can conflict, so that its cost
// does not grow with the number of hosts times the number of inherited keys.
func (d *decoder) checkLayering(c *config.Cluster) {
	narrow := keepConflictingKeys(c.Groups)
	small := config.Cluster{K0s: c.K0s, Defaults: narrow(c.Defaults)}
	groups := map[*config.Group]*config.Group{}
	for _, g := range c.Groups {
		groups[g] = &config.Group{Name: g.Name, Rules: narrow(g.Rules)}
	}
	// Hosts that have no such key of their own get the same result if they inherit the same.
	type inherited struct {
		groups    **config.Group
		reachable bool
	}
	checked := map[inherited]bool{}
	for _, h := range c.Hosts {
		var own config.OwnRules
		for _, part := range h.Rules {
			if part = narrow(part); !part.Empty() {
				own = append(own, part)
			}
		}
		same := inherited{first(h.Groups), h.Reachable()}
		if d.halted || !c.HasNode(h) || own.Empty() && checked[same] {
			continue
		}
		checked[same] = checked[same] || own.Empty()
		host := config.Host{Name: h.Name, Transport: h.Transport, Role: h.Role, Rules: own}
		for _, g := range h.Groups {
			if !groups[g].Rules.Empty() {
				host.Groups = append(host.Groups, groups[g])
			}
		}
		_, err := small.RulesFor(&host, nil)
		problems, _ := errors.AsType[config.Problems](err)
		for _, p := range problems {
			d.errorf(p.Pos, "%s", p.Message)
		}
	}
}

// keepConflictingKeys returns a filter for rules. It keeps the keys that a kubelet
// sets again at each start, and those about which two groups disagree.
func keepConflictingKeys(groups []*config.Group) func(config.Rules) config.Rules {
	type demand struct {
		deleted bool
		value   string
	}
	demands, disputed := map[config.Key]demand{}, map[config.Key]bool{}
	withoutEffect := func(e config.Entry) config.Key { return config.Key{Kind: e.Kind, Name: e.Name} }
	for _, g := range groups {
		for v, entries := range [verbCount][]config.Entry{g.Rules.Install, g.Rules.Apply, g.Rules.Delete} {
			for _, e := range entries {
				key, this := withoutEffect(e), demand{config.Verb(v) == config.DeleteVerb, e.Value}
				if other, found := demands[key]; found && other != this {
					disputed[key] = true
				}
				demands[key] = this
			}
		}
	}
	filtered := map[*config.Entry][]config.Entry{} // Many hosts may share a long list.
	filter := func(entries []config.Entry) []config.Entry {
		kept, done := filtered[first(entries)]
		if done {
			return kept
		}
		for _, e := range entries {
			if config.Reasserted(e.Key) || disputed[withoutEffect(e)] {
				kept = append(kept, e)
			}
		}
		if len(entries) >= longList {
			filtered[&entries[0]] = kept
		}
		return kept
	}
	return func(r config.Rules) config.Rules {
		return config.Rules{Install: filter(r.Install), Apply: filter(r.Apply), Delete: filter(r.Delete)}
	}
}
