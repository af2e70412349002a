package view

import (
	"io"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// Preview writes the heading of results that lack the hosts which haven't answered yet.
func (s Style) Preview(to io.Writer, silent []*config.Host) error {
	names := make([]string, len(silent))
	for i, host := range silent {
		names[i] = host.Name
	}
	out := &page{Style: s}
	out.paragraph(bold, "So far, with no answer from "+plan.Count(len(names), "host")+": ", plan.Some(names, shownNames))
	return out.flush(to)
}
