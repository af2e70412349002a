// Package cmd is nodectl's command line: flags, wiring and consent, in one file a command.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// Exit codes.
const (
	exitFailure     = 1
	exitPending     = 2
	exitInterrupted = 130
)

// System is what a process gets from outside.
type System struct {
	In       io.Reader
	Out, Err io.Writer
	Environ  config.Environ
}

// exit ends a command that has said all there is to say.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Run runs a command line, and returns the exit code.
func Run(ctx context.Context, args []string, system System) int {
	app := newApp(system)
	err := app.RunContext(ctx, flagsFirst(app, args))
	var code exit
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
	default:
		code = exitFailure
		system.style(system.Err, slices.Contains(args, "--no-color")).Error(system.Err, err.Error())
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return int(code)
}

func newApp(system System) *cli.App {
	app := &cli.App{
		Name:        "nodectl",
		Usage:       "make Kubernetes Nodes, and the hosts under them, match one file",
		Description: examples("nodectl init root@192.0.2.10 root@192.0.2.11 > cluster.yaml", "nodectl plan", "nodectl apply"),
		Commands: []*cli.Command{
			applyCommand(system), planCommand(system), validateCommand(system), statusCommand(system), watchCommand(system),
			importCommand(system), initCommand(system), kubeconfigCommand(system), resetCommand(system),
			schemaCommand(system), completionCommand(system), completeCommand(system), versionCommand(system),
		},
		Action:                    unknownCommand,
		Reader:                    system.In,
		Writer:                    system.Out,
		ErrWriter:                 system.Err,
		CustomAppHelpTemplate:     appHelp,
		HideVersion:               true,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
		command.CustomHelpTemplate = commandHelp + flagHelp(command.VisibleFlags())
		if command.ArgsUsage == "" && !command.Hidden {
			command.Before = atMost(0)
		}
	}
	return app
}

func unknownCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowAppHelp(c)
	}
	return fmt.Errorf("there is no command %q. %s", c.Args().First(), cli.SuggestCommand(c.App.VisibleCommands(), c.Args().First()))
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%s; see %s --help", strings.Replace(err.Error(), "provided but not defined: -", "not known: --", 1), c.Command.HelpName)
}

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

// flagsFirst moves a command's flags between it and its arguments, the only place where the library reads them.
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

// failures spreads a file's problems out, one a failure.
func failures(err error) []plan.Failure {
	var problems config.Problems
	if !errors.As(err, &problems) {
		return []plan.Failure{{Err: err}}
	}
	all := make([]plan.Failure, len(problems))
	for i, problem := range problems {
		all[i] = plan.Failure{Subject: problem.Pos.String(), Err: errors.New(problem.Message)}
	}
	return all
}
