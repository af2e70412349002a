package loader

import (
	"maps"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

// resolve works inheritance out. It drafts everything first, so that a file which
// is past the limit on copies is refused before any is made.
func (d *decoder) resolve(c *config.Cluster, draft *clusterDraft) {
	defaults := &lineage{level: new(level).lay(d, draft.defaults), next: map[*groupDraft]*lineage{}}
	groups, groupsByName := d.draftGroups(draft.groups)
	if !d.countCopies(draft.distroPos, levelCost*len(draft.hosts)) {
		return
	}
	hosts := make([]hostDraft, len(draft.hosts))
	var scratch level // large, so one serves every host
	for i, entry := range draft.hosts {
		scratch.memberOf = nil
		if e := entry.value.find("groups"); e != nil {
			e.apply(&scratch)
		}
		inherited := d.inherit(defaults, scratch.memberOf, groupsByName)
		scratch = *inherited.level
		hosts[i] = d.draftHost(entry, scratch.lay(d, entry.value), inherited.groups)
	}
	if d.halted {
		return
	}

	c.Defaults = defaults.level.declared.inherited(d, "defaults")
	for _, g := range groups {
		g.Rules = g.declared.inherited(d, "group "+g.Name)
		d.checkGroup(c, g)
		c.Groups = append(c.Groups, g.Group)
	}
	for _, h := range hosts {
		h.finish(d)
		d.checkHost(c, h)
		c.Hosts = append(c.Hosts, h.Host)
	}
	d.nameHosts(c.Hosts)
}

// lineage is what a host inherits from the defaults and one sequence of groups.
type lineage struct {
	level  *level
	groups []*config.Group
	next   map[*groupDraft]*lineage
}

// inherit follows a host's groups from the defaults, and works each sequence out once.
func (d *decoder) inherit(from *lineage, names []placed[string], groups map[string]*groupDraft) *lineage {
	for _, name := range names {
		if !d.countCopies(name.pos, 1) {
			break
		}
		switch g := groups[name.value]; {
		case name.value == "":
		case g == nil && len(groups) == 0:
			d.errorf(name.pos, "unknown group %s; define it under spec.groups", wording.Quote(name.value))
		case g == nil:
			fix := once(d, name, func() string { return wording.Suggest(name.value, slices.Sorted(maps.Keys(groups))) })
			d.errorf(name.pos, "unknown group %s; %s", wording.Quote(name.value), fix)
		case from.next[g] != nil:
			from = from.next[g]
		case slices.Contains(from.groups, g.Group):
			d.errorf(name.pos, "group %s is listed twice; keep one", g.Name)
		default:
			g.used = true
			d.countCopies(name.pos, levelCost+len(from.groups))
			from.next[g] = &lineage{new(*from.level).lay(d, g.settings), slices.Concat(from.groups, []*config.Group{g.Group}), map[*groupDraft]*lineage{}}
			from = from.next[g]
		}
	}
	return from
}
