package cmd

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/internal/plan"
)

func planCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "plan",
		Usage:       "show what apply would change, and change nothing",
		Description: examples("nodectl plan -c cluster.yaml", "nodectl plan --api-only --detailed-exitcode -o json"),
		Flags:       append(planFlags(), boolFlag("detailed-exitcode", "exit 2 where changes are pending")),
		Action:      system.action(showPlan),
	}
}

func planFlags() []cli.Flag {
	takeOver := stringFlag("take-over", "own the keys recorded under this `NAME`")
	own := boolFlag("own", "own the file's keys that are set already")
	renew := boolFlag("renew-certs", "renew certificates now, not only when due")
	return append(clusterFlags(), limitFlag(), apiOnlyFlag(), pruneFlag(), takeOver, own, renew, maxChangesFlag(), forceFlag(), outputFlag("markdown"))
}

func showPlan(ctx context.Context, in *invocation) error {
	cluster, err := in.load()
	if err != nil {
		return err
	}
	in.preview = func(_ plan.Snapshot, p *plan.Plan) error { return in.err.Plan(in.progress, p) }
	if err := in.change(ctx, cluster, in.options(cluster), true); err != nil {
		return err
	}
	if in.flags.Bool("detailed-exitcode") && in.result.Plan.Pending() {
		return exit(exitPending)
	}
	return nil
}
