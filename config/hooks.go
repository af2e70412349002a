package config

// hookList is the commands that one level adds at one point.
type hookList struct {
	point    func(*Hooks) *Hook
	commands Hook
}

func hooksShape(defs definitions) shape[[]hookList] {
	commands := list(anyText())
	hook := define(defs, "hook", object("a hook",
		set("before", "Commands to run before the action.", commands, func(h *Hook) *[]string { return &h.Before }),
		set("after", "Commands to run after the action.", commands, func(h *Hook) *[]string { return &h.After }),
	))
	at := func(name, doc string, point func(*Hooks) *Hook) field[[]hookList] {
		return with(name, doc, hook, func(_ *decoder, lists *[]hookList, p patch[Hook]) {
			*lists = append(*lists, hookList{point, p.over(Hook{})})
		})
	}
	hooks := object("hooks",
		at("connect", "Around the start of a run that may change the host.", func(h *Hooks) *Hook { return &h.Connect }),
		at("apply", "Around every apply.", func(h *Hooks) *Hook { return &h.Apply }),
		at("install", "Around the host's installation.", func(h *Hooks) *Hook { return &h.Install }),
		at("upgrade", "Around the host's upgrade.", func(h *Hooks) *Hook { return &h.Upgrade }),
		at("reset", "Around the host's reset.", func(h *Hooks) *Hook { return &h.Reset }),
		with("backup", "Accepted for k0sctl's sake. It never runs.", place(hook), func(d *decoder, _ *[]hookList, p placed[patch[Hook]]) {
			d.warnf(p.pos, "hooks.backup never runs, as nodectl takes no backups")
		}),
	)
	return define(defs, "hooks", convert(hooks, func(_ *decoder, _ Position, p patch[[]hookList]) []hookList { return p.over(nil) }))
}

// joinHooks puts inherited commands before the host's own.
func joinHooks(levels [][]hookList) Hooks {
	var hooks Hooks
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
