package cmd

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"
)

func resetCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "reset",
		Usage:       "take down the cluster, or take some hosts out of it",
		Description: examples("nodectl reset", "nodectl reset --limit worker-7"),
		Flags: slices.Concat(clusterFlags(), disruptionFlags(defaultWaitTimeout), []cli.Flag{
			limitFlag(), maxChangesFlag(), yesFlag(), approveFlag(), forceFlag(), outputFlag("markdown"),
			boolFlag("dry-run", "show the plan, and change nothing"),
		}),
		Action: system.action(reset),
	}
}

func reset(ctx context.Context, in *invocation) error {
	cluster, err := in.loadProvisioning()
	if err != nil {
		return err
	}
	options := in.options(cluster)
	options.Reset = true
	return in.change(ctx, cluster, options, in.flags.Bool("dry-run"))
}
