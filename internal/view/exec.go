package view

import (
	"io"
	"strings"

	"github.com/nodectl/nodectl/internal/plan"
)

type jsonOutput struct {
	Host     string `json:"host"`
	ExitCode *int   `json:"exitCode"`
	Output   string `json:"output"`
}

func outputJSON(o plan.Output) jsonOutput { return jsonOutput{o.Host, o.ExitCode, o.Text} }

// Outputs writes what a command printed. Hosts with the same output and exit code share one block.
func (s Style) Outputs(to io.Writer, outputs []plan.Output) error {
	out := &page{Style: s}
	for _, f := range foldBy(outputs, func(o plan.Output) (string, string) { return o.Host, s.outputBlock(o) }) {
		out.gap()
		out.paragraph(bold, plan.Count(len(f.names), "host")+": ", strings.Join(f.names, ", "))
		out.WriteString(f.text)
	}
	return out.flush(to)
}

// outputBlock is empty for a host where the command didn't run, or where its end is unknown.
func (s Style) outputBlock(o plan.Output) string {
	if o.ExitCode == nil {
		return ""
	}
	out := &page{Style: s}
	for line := range strings.Lines(o.Text) {
		columns := convert(strings.Split(strings.TrimRight(line, "\r\n"), "\t"), Clean)
		out.WriteString("  " + strings.Join(columns, "\t") + "\n")
	}
	if *o.ExitCode != 0 {
		out.linef(red, "  (exit status %d)", *o.ExitCode)
	} else if o.Text == "" {
		out.linef(dim, "  (no output)")
	}
	return out.String()
}

// Targets writes the hosts that a command would run on and, unless it is empty, the command.
func (s Style) Targets(to io.Writer, command string, hosts plan.Hosts) error {
	out := &page{Style: s}
	if command != "" {
		out.paragraph(bold, "Command: ", command)
	}
	out.paragraph(bold, plan.Count(len(hosts), "host")+": ", strings.Join(hostNames(hosts), ", "))
	return out.flush(to)
}

// NotRun returns the outputs of a command that ran on none of the hosts.
func NotRun(hosts plan.Hosts) []plan.Output {
	return convert(hosts, func(h *plan.Host) plan.Output { return plan.Output{Host: h.Name} })
}
