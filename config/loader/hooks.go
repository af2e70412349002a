package loader

import "github.com/nodectl/nodectl/config"

// hookList is the commands that one level adds at one point.
type hookList struct {
	point    func(*config.Hooks) *config.Hook
	commands config.Hook
}

func hooksShape(defs definitions) shape[[]hookList] {
	commands := list(anyText())
	hook := define(defs, "hook", object("a hook",
		set("before", "Commands to run before the action.", commands, func(h *config.Hook) *[]string { return &h.Before }),
		set("after", "Commands to run after the action.", commands, func(h *config.Hook) *[]string { return &h.After }),
	))
	at := func(name, doc string, point func(*config.Hooks) *config.Hook) field[[]hookList] {
		return with(name, doc, hook, func(_ *decoder, lists *[]hookList, p patch[config.Hook]) {
			*lists = append(*lists, hookList{point, p.over(config.Hook{})})
		})
	}
	hooks := object("hooks",
		at("connect", "Around the start of a run that may change the host.", func(h *config.Hooks) *config.Hook { return &h.Connect }),
		at("apply", "Around every apply.", func(h *config.Hooks) *config.Hook { return &h.Apply }),
		at("install", "Around the host's installation.", func(h *config.Hooks) *config.Hook { return &h.Install }),
		at("upgrade", "Around the host's upgrade.", func(h *config.Hooks) *config.Hook { return &h.Upgrade }),
		at("reset", "Around the host's reset.", func(h *config.Hooks) *config.Hook { return &h.Reset }),
		with("backup", "Accepted for k0sctl's sake. It never runs.", place(hook), func(d *decoder, _ *[]hookList, p placed[patch[config.Hook]]) {
			d.warnf(p.pos, "hooks.backup never runs, as nodectl takes no backups")
		}),
	)
	return define(defs, "hooks", convert(hooks, func(_ *decoder, _ config.Position, p patch[[]hookList]) []hookList { return p.over(nil) }))
}

// joinHooks puts inherited commands before the host's own.
func joinHooks(levels [][]hookList) config.Hooks {
	var hooks config.Hooks
	for _, lists := range levels {
		for _, l := range lists {
			hook := l.point(&hooks)
			hook.Before, hook.After = appendShared(hook.Before, l.commands.Before), appendShared(hook.After, l.commands.After)
		}
	}
	return hooks
}

// appendShared joins two lists, changes neither, and copies only where it must.
func appendShared(a, b []string) []string {
	if len(a) == 0 {
		return b
	}
	return append(a[:len(a):len(a)], b...)
}
