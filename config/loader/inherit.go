package loader

import (
	"maps"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
	"github.com/nodectl/nodectl/internal/argv"
)

// resolve builds the cluster's defaults, groups and hosts. Each host gets the settings that it inherits.
func (d *decoder) resolve(c *config.Cluster, draft *clusterDraft) {
	if !d.countCopies(draft.distroPos, levelCost*(len(draft.groups)+len(draft.hosts))) {
		return
	}
	defaults := newInheritance(new(level).apply(d, draft.defaults), nil)
	c.Defaults = d.inheritedRules(defaults.level, "defaults")
	groups, groupsByName := d.readGroups(draft.groups)

	var l level // A level is large, so all hosts use this one.
	for _, entry := range draft.hosts {
		l.memberOf = nil
		if groupsField := entry.value.find("groups"); groupsField != nil {
			groupsField.apply(&l)
		}
		inherited := d.inherit(defaults, l.memberOf, groupsByName)
		if d.halted {
			return
		}
		l = *inherited.level
		host := d.newHost(entry, l.apply(d, entry), inherited.groups)
		d.checkHost(c, host, entry.value)
		c.Hosts = append(c.Hosts, host)
	}
	d.nameHosts(c.Hosts)
	for _, g := range groups {
		d.checkGroup(c, g)
		c.Groups = append(c.Groups, g.Group)
	}
}

// newHost builds a host from its level, to which its entry in the file was applied last.
func (d *decoder) newHost(entry placed[patch[level]], l *level, groups []*config.Group) *config.Host {
	h := new(l.host)
	h.Groups, h.Transport = groups, d.transport(entry.value, l.transports)
	switch {
	case l.single && h.Role.IsController():
		h.Role = config.Single
	case l.enableWorker && h.Role == config.Controller:
		h.Role = config.ControllerWorker
	}
	for _, flag := range l.fieldFlags {
		if name, _ := argv.Cut(flag.value); h.Role == config.Worker && (name == "--single" || name == "--enable-worker") {
			d.errorf(flag.pos, "%s is for a controller; remove it, or change the role", name)
		}
	}
	if !h.Reachable() {
		h.InstallFlags, h.Environment, h.Files, h.Hooks = nil, nil, nil, config.Hooks{}
		h.Registries, h.Images = nil, nil
	}
	return h
}

// inheritance is what a host gets from the defaults and one sequence of groups.
// Hosts that list the same groups share it.
type inheritance struct {
	level  *level
	groups []*config.Group
	// next holds the sequences that are one group longer.
	next map[*groupDraft]*inheritance
}

func newInheritance(l *level, groups []*config.Group) *inheritance {
	return &inheritance{l, groups, map[*groupDraft]*inheritance{}}
}

// inherit applies the named groups, in order, to the defaults.
func (d *decoder) inherit(from *inheritance, names []placed[string], groups map[string]*groupDraft) *inheritance {
	for _, name := range names {
		if !d.countCopies(name.pos, 1) {
			break
		}
		switch g := groups[name.value]; {
		case name.value == "":
		case g == nil && len(groups) == 0:
			d.errorf(name.pos, "unknown group %s; define it under spec.groups", wording.Quote(name.value))
		case g == nil:
			fix := d.once(name, func() string { return wording.Suggest(name.value, slices.Sorted(maps.Keys(groups))) })
			d.errorf(name.pos, "unknown group %s; %s", wording.Quote(name.value), fix)
		case from.next[g] != nil:
			from = from.next[g]
		case slices.Contains(from.groups, g.Group):
			d.errorf(name.pos, "group %s is listed twice; keep one", g.Name)
		case d.countCopies(name.pos, levelCost+len(from.groups)):
			g.listed = true
			from.next[g] = newInheritance(new(*from.level).apply(d, g.entry), slices.Concat(from.groups, []*config.Group{g.Group}))
			from = from.next[g]
		}
	}
	return from
}

// inheritedRules returns the rules of the defaults or a group. from is its name, as in [config.Entry].
func (d *decoder) inheritedRules(l *level, from string) config.Rules {
	named := func(entries []config.Entry) []config.Entry {
		if !d.countCopies(l.host.Pos, len(entries)) {
			return nil
		}
		entries = slices.Clone(entries)
		for i := range entries {
			entries[i].From = from
		}
		return entries
	}
	rules := l.host.Rules.Joined()
	return config.Rules{Install: named(rules.Install), Apply: named(rules.Apply), Delete: named(rules.Delete)}
}

// overrideList joins two lists, and changes neither. An item of own replaces the inherited items of the same name.
func (d *decoder) overrideList[E any](pos config.Position, inherited, own []E, name func(E) string) []E {
	if len(inherited) == 0 {
		return slices.Clip(own)
	}
	if len(own) == 0 || !d.countCopies(pos, len(inherited)+len(own)) {
		return inherited
	}
	replaced := make(map[string]bool, len(own))
	for _, item := range own {
		replaced[name(item)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(inherited), func(item E) bool { return replaced[name(item)] })
	return slices.Clip(slices.Concat(kept, own))
}

// overrideMap joins two maps, and changes neither. A value in own replaces the inherited one.
func (d *decoder) overrideMap(pos config.Position, inherited, own map[string]string) map[string]string {
	if len(own) == 0 {
		return inherited
	}
	if len(inherited) == 0 || !d.countCopies(pos, len(inherited)+len(own)) {
		return own
	}
	joined := maps.Clone(inherited)
	maps.Copy(joined, own)
	return joined
}
