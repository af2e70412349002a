package view

import (
	"strings"

	"github.com/nodectl/nodectl/internal/plan"
)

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
			out.diff(line.Diff)
		}
	}
	return out.String() + s.changeLines("install ", h.Flags) + s.changeLines("", h.Keys)
}

// diff writes the lines of a unified diff, indented under the change that they belong to.
func (p *page) diff(lines []string) {
	for _, line := range lines {
		c := dim
		if strings.HasPrefix(line, "+") {
			c = green
		} else if strings.HasPrefix(line, "-") {
			c = red
		}
		p.linef(c, "      %s", strings.ReplaceAll(line, "\t", "    "))
	}
}
