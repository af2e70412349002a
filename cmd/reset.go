package cmd

import (
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/phase"
)

func resetCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "reset",
		Usage:       "take down the cluster, or take some hosts out of it",
		Description: examples("nodectl reset", "nodectl reset --limit worker-7"),
		Flags:       slices.Concat(clusterFlags(), disruptionFlags(), []cli.Flag{limitFlag(), maxChangesFlag(), yesFlag(), forceFlag(), outputFlag()}),
		Action:      system.action(reset),
	}
}

func reset(ctx context.Context, in *invocation) error {
	cluster, err := in.load()
	if err != nil {
		return err
	}
	if !cluster.Provisions() {
		return errors.New("the file has neither spec.kubeadm nor spec.k0s, so its hosts are not nodectl's to reset")
	}
	options := in.options(cluster)
	options.Holder = holder()
	if err := in.survey(ctx, cluster, options, phase.SurveyReset()); err != nil {
		return err
	}
	return in.execute(ctx, phase.Reset())
}
