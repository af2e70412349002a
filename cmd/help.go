package cmd

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// These templates fit 80 columns. The CLI library's own need 140.
const (
	appHelp = `nodectl: {{.Usage}}

Commands:{{range .VisibleCommands}}{{if ne .Name "help"}}
  {{printf "%-12s" .Name}}{{.Usage}}{{end}}{{end}}

{{.Description}}

Run nodectl COMMAND --help for its flags. Each flag can also be set as an
environment variable: --max-changes is NODECTL_MAX_CHANGES.
`
	commandHelp = `{{.HelpName}}{{with .ArgsUsage}} {{.}}{{end}}: {{.Usage}}

{{.Description}}
`
)

func examples(lines ...string) string { return "Examples:\n  " + strings.Join(lines, "\n  ") }

// flagHelp lists flags by their main names. The word in backquotes in a usage stands for the value.
func flagHelp(flags []cli.Flag) string {
	var text strings.Builder
	for _, flag := range flags {
		documented, isDocumented := flag.(cli.DocGenerationFlag)
		if !isDocumented {
			continue
		}
		names, usage := flag.Names(), documented.GetUsage()
		form := "    --" + names[0]
		if len(names) > 1 && len(names[1]) == 1 {
			form = "-" + names[1] + ", --" + names[0]
		}
		if parts := strings.Split(usage, "`"); len(parts) == 3 {
			form, usage = form+" "+parts[1], strings.Join(parts, "")
		}
		if value := documented.GetDefaultText(); documented.TakesValue() && value != "" {
			usage += " (" + strings.Trim(value, `"`) + ")"
		}
		fmt.Fprintf(&text, "  %-32s %s\n", form, usage)
	}
	if text.Len() == 0 {
		return ""
	}
	return "\nFlags, with their defaults:\n" + text.String()
}
