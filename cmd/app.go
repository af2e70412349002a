// Package cmd is nodectl's command line: flags, wiring and consent. Each command has its own file.
package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
)

// Exit codes.
const (
	exitFailure     = 1
	exitPending     = 2
	exitInterrupted = 130
)

// System is the process's standard streams and environment.
type System struct {
	In       io.Reader
	Out, Err io.Writer
	Environ  config.Environ
}

// exit is an error that only sets the exit code. The command has already printed its messages.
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
		Usage:       "make a Kubernetes cluster, its hosts and its Nodes match one file",
		Description: examples("nodectl init root@192.0.2.10 root@192.0.2.11 > cluster.yaml", "nodectl plan", "nodectl apply"),
		Commands: []*cli.Command{
			applyCommand(system), planCommand(system), validateCommand(system), statusCommand(system), reportCommand(system), watchCommand(system),
			importCommand(system), initCommand(system), kubeconfigCommand(system), resetCommand(system),
			backupCommand(system), restoreCommand(system),
			rebootCommand(system), execCommand(system),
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
