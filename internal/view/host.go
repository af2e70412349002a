package view

import "github.com/nodectl/nodectl/internal/plan"

// hostBlock writes a host's steps, and then the keys that they set.
func (s Style) hostBlock(h *plan.Host) string {
	out := &page{Style: s}
	for _, step := range h.Steps {
		for _, line := range step.Lines {
			sign, c := signOf(line.Op)
			if line.Op == "" {
				sign, c = " ", dim
			}
			out.linef(c, "  %s %s", sign, line.Text)
		}
	}
	return out.String() + s.changeLines("install ", h.Flags) + s.changeLines("", h.Keys)
}
