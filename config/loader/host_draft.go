package loader

import (
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
)

// hostDraft is a host whose lists are yet to be joined.
type hostDraft struct {
	*config.Host
	own         patch[level]
	declared    declared
	flags       *stack[string]
	environment *stack[setting]
	files       *stack[config.File]
	hooks       *stack[hookList]
}

func (d *decoder) draftHost(entry placed[patch[level]], l *level, groups []*config.Group) hostDraft {
	h := hostDraft{Host: new(l.host), own: entry.value, declared: l.declared}
	h.Pos, h.Groups, h.Transport = entry.pos, groups, d.transport(entry.value, l.transports)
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
	if h.Reachable() {
		h.flags, h.environment, h.files, h.hooks = l.flags, l.environment, l.files, l.hooks
	}
	copies := h.flags.cost() + h.environment.cost() + h.files.cost() + h.hooks.cost()
	d.countCopies(h.Pos, copies+h.declared.total((*stack[config.Entry]).cost))
	return h
}

func (h hostDraft) finish(d *decoder) {
	h.Rules = h.declared.own(d)
	h.Hooks = flatten(h.hooks, joinHooks)
	h.Environment = flatten(h.environment, func(lists [][]setting) map[string]string { return toMap(slices.Concat(lists...)) })
	h.Files = flatten(h.files, func(lists [][]config.File) []config.File {
		return override(lists, func(f config.File) string { return f.Dst })
	})
	h.InstallFlags = flatten(h.flags, func(lists [][]string) []string {
		return override(lists, func(flag string) string {
			name, _ := argv.Cut(flag)
			return name
		})
	})
}
