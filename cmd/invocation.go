package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"time"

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

	run    *phase.Run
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

func (in *invocation) finish(err error) error {
	if in.run != nil {
		in.run.Close()
		in.result.Plan, in.result.Outcome = in.run.Plan, in.run.Outcome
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

// survey starts a run with phases that change nothing.
func (in *invocation) survey(ctx context.Context, cluster *config.Cluster, options phase.Options, phases []phase.Phase) error {
	if err := options.Limit.Check(); err != nil {
		return err
	}
	dialer := remote.NewDialer(remote.Options{Log: in.log, Environ: in.Environ, Passphrase: in.passphrase(ctx)})
	in.run = phase.NewRun(cluster, options, dialer, in.progress, in.log)
	return in.do(ctx, phases)
}

// do runs phases, and says which cluster they found or made.
func (in *invocation) do(ctx context.Context, phases []phase.Phase) error {
	completed := in.run.Do(ctx, phases)
	if api := in.run.API; api != nil && api.Server != in.result.Server {
		in.result.Server, in.result.Why = api.Server, in.run.Why
		in.err.Cluster(in.progress, api.Server, in.run.Why)
	}
	if !completed {
		return exit(exitFailure)
	}
	return nil
}

func (in *invocation) showPlan() error {
	if in.json() {
		return nil
	}
	return in.out.Plan(in.Out, in.run.Plan)
}

// execute shows the plan, gets consent where it is needed, and carries it out.
func (in *invocation) execute(ctx context.Context, phases []phase.Phase) error {
	if err := in.showPlan(); err != nil || in.run.Plan.Refused {
		return err
	}
	if err := in.consent(ctx, in.run.Plan); err != nil {
		return err
	}
	in.result.Executed = true
	return in.do(ctx, phases)
}

// holder names this run to another that finds a host locked.
func holder() string {
	name := "someone"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname() // The rest still helps.
	return fmt.Sprintf("%s@%s, pid %d, since %s", name, host, os.Getpid(), time.Now().Format(time.RFC3339))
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
