package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/view"
	"github.com/nodectl/nodectl/phase"
)

// invocation is one command as it runs: its flags, its streams and what it has to report.
type invocation struct {
	System
	flags *cli.Context
	// out styles results, and err everything else.
	out, err view.Style
	progress *view.Progress
	log      *logrus.Logger

	// connection is nil until the command needs one.
	connection *phase.Connection
	dialer     *remote.Dialer
	// preview is set by a command that shows early results while it waits for silent hosts.
	preview func(plan.Snapshot, *plan.Plan) error

	result view.Result
	status *view.Status
}

// action gives a command its invocation, and reports how it ended.
func (s System) action(command func(context.Context, *invocation) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		noColor := c.Bool("no-color")
		in := &invocation{System: s, flags: c, out: s.style(s.Out, noColor), err: s.style(s.Err, noColor), result: view.Result{Command: c.Command.Name}}
		in.progress = view.NewProgress(s.Err, in.err, isTerminal(s.Err) && s.Environ["TERM"] != "dumb")
		in.log = view.NewLog(in.progress, in.err, isTerminal(s.Err))
		if c.Bool("debug") {
			in.log.SetLevel(logrus.DebugLevel)
		}

		ctx := c.Context
		if timeout := c.Duration("timeout"); timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("--timeout %s has passed", timeout))
			defer cancel()
		}
		if err := checkSafetyVariables(c.Command, s.Environ); err != nil {
			return in.finish(err)
		}
		err := command(ctx, in)
		return in.finish(err)
	}
}

func (in *invocation) json() bool { return in.flags.String("output") == "json" }

func (in *invocation) markdown() bool { return in.flags.String("output") == "markdown" }

func (in *invocation) finish(err error) error {
	if in.connection != nil {
		in.connection.Close()
	}
	var code exit
	if err != nil && !errors.As(err, &code) {
		in.result.Failures = append(in.result.Failures, failures(err)...)
	}
	in.result.Interrupted = in.flags.Err() != nil

	var written error
	switch {
	case in.json():
		written = view.JSON(in.Out, in.result, in.status)
	case in.markdown():
		written = view.Markdown(in.Out, in.result)
	case in.result.Executed:
		written = in.out.Outcome(in.Out, in.result)
	}
	failed := in.result.AllFailures()
	if err := errors.Join(written, in.err.Failures(in.Err, failed)); err != nil {
		return err
	}
	switch {
	case len(failed) > 0:
		return exit(exitFailure)
	case code != 0:
		return code
	}
	return nil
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
