package cmd

import (
	"context"
	"errors"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/view"
)

func execCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "exec",
		Usage:       "run a command on the hosts",
		ArgsUsage:   "-- COMMAND...",
		Description: examples("nodectl exec -- uname -r", "nodectl exec --limit worker --sudo -- sh -c 'du -sh /var/log/*'"),
		Flags: append(clusterFlags(), limitFlag(), yesFlag(), outputFlag(),
			boolFlag("sudo", "run it as root, not as the login user"), boolFlag("dry-run", "list the hosts, and run nothing")),
		Action: system.action(execOnHosts),
	}
}

func execOnHosts(ctx context.Context, in *invocation) error {
	argv := in.flags.Args().Slice()
	if len(argv) == 0 || argv[0] == "" || strings.HasPrefix(argv[0], "-") {
		return errors.New("name the command after --, as in: nodectl exec -- uptime")
	}
	cluster, err := in.load()
	if err != nil {
		return err
	}
	hosts, err := in.execHosts(ctx, cluster)
	if err != nil {
		return err
	}
	// The command is shown only on a terminal, since it may hold a secret.
	asks, show := "runs a command on "+plan.Count(len(hosts), "host"), func() error {
		return in.err.Targets(in.progress, shellescape.QuoteCommand(argv), hosts)
	}
	if in.flags.Bool("dry-run") {
		in.result.Outputs = view.NotRun(hosts)
		if in.json() {
			return nil
		}
		return in.out.Targets(in.Out, "", hosts)
	}
	if err := in.confirm(ctx, asks, show); err != nil {
		return err
	}
	if in.result.Outcome = in.connection.Exec(ctx, hosts, argv, in.flags.Bool("sudo")); !in.json() {
		err = errors.Join(in.out.Outputs(in.Out, in.result.Outputs), in.err.Notices(in.Err, in.result.Notices))
	}
	return errors.Join(err, context.Cause(ctx))
}

// execHosts returns the hosts that the limit takes, except those that leave the cluster.
// It reads the cluster only if it must, so that exec works while the API is down.
func (in *invocation) execHosts(ctx context.Context, cluster *config.Cluster) (plan.Hosts, error) {
	var (
		snapshot plan.Snapshot
		err      error
	)
	options := in.options(cluster)
	if options.Limit.NeedsNodes(cluster) {
		snapshot, err = in.observe(ctx, cluster, options)
	} else {
		err = in.open(ctx, cluster, options)
	}
	if err != nil {
		return nil, err
	}
	selected := plan.Select(cluster, snapshot, options.Limit)
	if selected.Refused {
		in.result.Failures = selected.Failures
		return nil, exit(exitFailure)
	}
	hosts := slices.DeleteFunc(selected.Hosts, func(h *plan.Host) bool { return h.Reset })
	if len(hosts) == 0 {
		return nil, errors.New("there is no host to run it on")
	}
	return hosts, nil
}
