package view

import (
	"strings"

	"github.com/nodectl/nodectl/internal/plan"
)

func (s Style) hostBlock(h *plan.Host) string {
	out := &page{Style: s}
	if h.Drains {
		out.linef(yellow, "  ~ drain its Node")
	}
	switch h.Action {
	case plan.Init:
		out.linef(green, "  + start a new cluster as %s %s", h.Role, h.Version)
	case plan.Join:
		out.linef(green, "  + join as %s %s", h.Role, h.Version)
	case plan.Admit:
		out.linef(green, "  + finish joining")
	case plan.Upgrade:
		out.linef(yellow, "  ~ upgrade %s -> %s", h.Running(), h.Version)
	case plan.Restart:
		out.linef(yellow, "  ~ restart")
	case plan.Uncordon:
		out.linef(yellow, "  ~ uncordon, after an interrupted run")
	case plan.Remove, plan.Wipe:
		out.linef(red, "  - %s", removal(h))
	case plan.Keep:
	}
	if h.Action.Installs() && h.Facts.WipesFirst {
		out.linef(red, "  - wipe what a failed install left")
	}
	if h.Action.Installs() && h.Facts.RestartsRuntime {
		out.linef(yellow, "  ~ reconfigure and restart containerd, which runs other containers")
	}
	if h.ReplacesNode() {
		out.linef(red, "  - delete the Ready Node that has its name and machine ID")
	}
	if h.Action == plan.Upgrade || h.Action == plan.Restart {
		for _, drift := range h.Facts.Drift {
			out.linef(yellow, "  ~ %s", drift)
		}
	}
	for _, file := range h.Uploads {
		sign, c := signOf(file.Op)
		out.linef(c, "  %s file %s", sign, file.Dst)
	}
	return out.String() + s.changeLines("install ", h.Flags) + s.changeLines("", h.Keys)
}

func removal(h *plan.Host) string {
	var steps []string
	if h.Action == plan.Remove && h.Role.IsController() {
		steps = append(steps, "leave the control plane")
	}
	if !h.Lost() {
		what := "its pods, volumes and credentials"
		if h.Facts.Controller {
			what = "its pods, volumes, certificates and etcd data"
		}
		steps = append(steps, "wipe "+h.Facts.Distro+": "+what)
	}
	if h.Action == plan.Remove && h.Node != nil {
		steps = append(steps, "delete its Node")
	}
	return strings.Join(steps, "; ")
}
