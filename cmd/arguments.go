package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"
)

func unknownCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowAppHelp(c)
	}
	typed := c.Args().First()
	for _, command := range c.App.VisibleCommands() {
		if safeToSuggest(command) && mistyped(strings.ToLower(typed), command.Name) {
			return fmt.Errorf("there is no command %q. Did you mean %q?", typed, command.Name)
		}
	}
	return fmt.Errorf("there is no command %q; see nodectl --help", typed)
}

// safeToSuggest is false for a command whose purpose is to disrupt or delete, and for any new one until it is listed.
func safeToSuggest(command *cli.Command) bool {
	return readOnly(command) || command.Name == "apply" || command.Name == "watch"
}

// mistyped reports whether typed is the start of name, or name with one typing error after its first letter.
func mistyped(typed, name string) bool {
	const shortest = 3
	if len(typed) < shortest || typed[0] != name[0] {
		return false
	}
	// With these costs, both a wrong letter and two swapped letters cost 2.
	return strings.HasPrefix(name, typed) || len(typed) <= len(name)+1 && smetrics.WagnerFischer(typed, name, 1, 1, 2) <= 2
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%s; see %s --help", strings.Replace(err.Error(), "provided but not defined: -", "not known: --", 1), c.Command.HelpName)
}

// atMost refuses a command line with more arguments than this.
func atMost(arguments int) cli.BeforeFunc {
	return func(c *cli.Context) error {
		if c.NArg() <= arguments {
			return nil
		}
		extra, hint := c.Args().Get(arguments), "see "+c.Command.HelpName+" --help"
		if strings.HasSuffix(extra, ".yaml") || strings.HasSuffix(extra, ".yml") {
			hint = "to name the cluster file, write -c " + extra
		}
		return fmt.Errorf("unexpected argument %q: %s", extra, hint)
	}
}

// flagsFirst moves all flags to between the command and its arguments, because the CLI library reads them only there.
func flagsFirst(app *cli.App, args []string) []string {
	var flags, words []string
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		switch word := rest[0]; {
		case word == "--":
			words, rest = append(words, rest[1:]...), rest[:1]
		case word == "-" || !strings.HasPrefix(word, "-"):
			words = append(words, word)
		case takesValue(app, word) && len(rest) > 1:
			flags, rest = append(flags, word, rest[1]), rest[1:]
		case takesValue(app, word):
			return slices.Concat(args[:1], words[:min(1, len(words))], []string{word}) // The library says what is missing.
		default:
			flags = append(flags, word)
		}
	}
	switch {
	case len(words) == 0 && slices.Contains(flags, "--version"):
		return []string{args[0], "version"}
	case len(words) > 1 && words[0] == "help" && words[1] != "help" && app.Command(words[1]) == nil:
		return []string{args[0], words[1]}
	case len(words) == 0 || words[0] == "help" || words[0] == completeName:
		return args
	case app.Command(words[0]) == nil:
		return []string{args[0], words[0]}
	case len(words) == 1 || slices.Contains(flags, "--help") || slices.Contains(flags, "-h"):
		return slices.Concat(args[:1], words[:1], flags)
	}
	return slices.Concat(args[:1], words[:1], flags, []string{"--"}, words[1:])
}

func takesValue(app *cli.App, word string) bool {
	for _, command := range app.Commands {
		for _, flag := range command.Flags {
			if slices.Contains(flag.Names(), strings.TrimLeft(word, "-")) {
				documented, ok := flag.(cli.DocGenerationFlag)
				return ok && documented.TakesValue()
			}
		}
	}
	return false
}
