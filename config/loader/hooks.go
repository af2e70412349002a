package loader

import (
	"slices"

	"github.com/nodectl/nodectl/config"
)

// hooksShape reads hooks. A level's commands come after the inherited ones.
func hooksShape(defs definitions) shape[patch[config.Hooks]] {
	commands := func(name, doc string, part func(*config.Hook) *[]string) field[config.Hook] {
		return with(name, doc, place(list(anyText())), func(h *config.Hook, d *decoder, own placed[[]string]) {
			if all := part(h); len(*all) == 0 {
				*all = own.value
			} else if d.countCopies(own.pos, len(*all)+len(own.value)) {
				*all = slices.Concat(*all, own.value)
			}
		})
	}
	hook := define(defs, "hook", object("a hook",
		commands("before", "Commands to run before the action.", func(h *config.Hook) *[]string { return &h.Before }),
		commands("after", "Commands to run after the action.", func(h *config.Hook) *[]string { return &h.After }),
	))
	return define(defs, "hooks", object("hooks",
		nested("connect", "Commands before and after the start of a run that may change the host.", hook, func(h *config.Hooks) *config.Hook { return &h.Connect }),
		nested("apply", "Commands before and after every apply.", hook, func(h *config.Hooks) *config.Hook { return &h.Apply }),
		nested("install", "Commands before and after the host's installation.", hook, func(h *config.Hooks) *config.Hook { return &h.Install }),
		nested("upgrade", "Commands before and after the host's upgrade.", hook, func(h *config.Hooks) *config.Hook { return &h.Upgrade }),
		nested("reset", "Commands before and after the host's reset.", hook, func(h *config.Hooks) *config.Hook { return &h.Reset }),
		nested("backup", "Commands before and after the host sends a backup.", hook, func(h *config.Hooks) *config.Hook { return &h.Backup }),
	))
}
