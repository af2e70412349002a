package config

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/internal/argv"
)

// hostDraft is a host whose lists are yet to be joined.
type hostDraft struct {
	*Host
	own         patch[level]
	declared    declared
	flags       *layers[string]
	environment *layers[setting]
	sshOptions  *layers[setting]
	files       *layers[File]
	hooks       *layers[hookList]
}

// lineage is what a host inherits from the defaults and one sequence of groups.
type lineage struct {
	level  *level
	groups []*Group
	next   map[*groupDraft]*lineage
}

// levelCost is about how many entries would fill the memory of one level.
const levelCost = 10

// inherit follows a host's groups from the defaults, and works each sequence out once.
func (d *decoder) inherit(from *lineage, names []placed[string], groups map[string]*groupDraft) *lineage {
	for _, name := range names {
		if d.spend(name.pos, 1); d.halted {
			break
		}
		switch g := groups[name.value]; {
		case name.value == "":
		case g == nil && len(groups) == 0:
			d.errorf(name.pos, "unknown group %s; define it under spec.groups", quote(name.value))
		case g == nil:
			fix := once(d, name, func() string { return suggest(name.value, slices.Sorted(maps.Keys(groups))) })
			d.errorf(name.pos, "unknown group %s; %s", quote(name.value), fix)
		case from.next[g] != nil:
			from = from.next[g]
		case slices.Contains(from.groups, g.Group):
			d.errorf(name.pos, "group %s is listed twice; keep one", g.Name)
		default:
			g.used = true
			d.spend(name.pos, levelCost+len(from.groups))
			from.next[g] = &lineage{new(*from.level).lay(d, g.settings), slices.Concat(from.groups, []*Group{g.Group}), map[*groupDraft]*lineage{}}
			from = from.next[g]
		}
	}
	return from
}

func (d *decoder) draftHost(entry placed[patch[level]], l *level, groups []*Group) hostDraft {
	h := hostDraft{Host: new(l.host), own: entry.value, declared: l.declared}
	h.Pos, h.Groups, h.Transport = entry.pos, groups, d.transport(entry.value, l.transports)
	switch {
	case l.single && h.Role.IsController():
		h.Role = Single
	case l.enableWorker && h.Role == Controller:
		h.Role = ControllerWorker
	}
	for _, flag := range l.fieldFlags {
		if name, _ := argv.Cut(flag.value); h.Role == Worker && (name == "--single" || name == "--enable-worker") {
			d.errorf(flag.pos, "%s is for a controller; remove it, or change the role", name)
		}
	}
	if h.Reachable() {
		h.flags, h.environment, h.files, h.hooks = l.flags, l.environment, l.files, l.hooks
	}
	if h.OpenSSH != nil {
		h.sshOptions = l.openSSH.options
	}
	copies := h.flags.cost() + h.environment.cost() + h.sshOptions.cost() + h.files.cost() + h.hooks.cost()
	for _, parts := range h.declared {
		copies += parts.cost()
	}
	d.spend(h.Pos, copies)
	return h
}

func (h hostDraft) finish(d *decoder) {
	h.Rules = h.declared.rules(d, "")
	h.Hooks = flatten(h.hooks, joinHooks)
	h.Environment = flatten(h.environment, func(lists [][]setting) map[string]string { return toMap(slices.Concat(lists...)) })
	h.Files = flatten(h.files, func(lists [][]File) []File { return override(lists, func(f File) string { return f.Dst }) })
	h.InstallFlags = flatten(h.flags, func(lists [][]string) []string {
		return override(lists, func(flag string) string {
			name, _ := argv.Cut(flag)
			return name
		})
	})
	if h.OpenSSH != nil {
		h.OpenSSH.Options = flatten(h.sshOptions, func(lists [][]setting) map[string]string {
			return toMap(override(lists, func(s setting) string { return strings.ToLower(s.name) }))
		})
	}
}

// endpoint is where a transport connects to.
type endpoint struct {
	address string
	port    int
	// via tells apart equal private addresses behind different bastions.
	via string
}

func (t Transport) endpoint() endpoint {
	switch {
	case t.SSH != nil:
		e := endpoint{address: strings.ToLower(t.SSH.Address), port: cmp.Or(t.SSH.Port, 22)}
		for hop := t.SSH.Bastion; hop != nil; hop = hop.Bastion {
			e.via += hop.Address + " " + strconv.Itoa(cmp.Or(hop.Port, 22)) + " "
		}
		return e
	case t.OpenSSH != nil:
		o := t.OpenSSH
		return endpoint{strings.ToLower(o.Address), cmp.Or(o.Port, 22), o.ConfigPath + o.Options["ProxyJump"] + o.Options["ProxyCommand"]}
	case t.Localhost:
		return endpoint{address: "localhost"}
	}
	return endpoint{}
}

// nameHosts gives each host a name of its own, and refuses one that is listed twice.
func (d *decoder) nameHosts(hosts []*Host) {
	endpoints := make([]endpoint, len(hosts))
	sharing := make(map[string]int, len(hosts))
	for i, h := range hosts {
		endpoints[i] = h.endpoint()
		sharing[endpoints[i].address]++
	}
	byName := make(map[string]*Host, len(hosts))
	byEndpoint := make(map[endpoint]*Host, len(hosts))
	for i, h := range hosts {
		e := endpoints[i]
		h.Name = cmp.Or(h.Hostname, h.Address(), e.address)
		if h.Hostname == "" && sharing[e.address] > 1 && e.port != 0 {
			h.Name = net.JoinHostPort(h.Name, strconv.Itoa(e.port))
		}
		name := strings.ToLower(h.Name)
		switch {
		case h.Hostname == "" && e.address == "":
		case e.address != "" && byEndpoint[e] != nil:
			d.errorf(h.Pos, "host %s has the address of the host on line %d; list a machine once", h.Name, byEndpoint[e].Pos.Line)
		case byName[name] != nil:
			d.errorf(h.Pos, "host %s has the name of the host on line %d; remove one, or give each its own hostname", h.Name, byName[name].Pos.Line)
		default:
			byName[name], byEndpoint[e] = h, h
		}
	}
}
