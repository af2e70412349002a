package cmd

import (
	"context"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/phase"
)

func applyCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "apply",
		Usage:       "make the hosts and Nodes match the file",
		Description: examples("nodectl apply -c cluster.yaml", "nodectl apply --limit gpu --prune --yes"),
		Flags: slices.Concat(planFlags(), disruptionFlags(), []cli.Flag{
			yesFlag(),
			boolFlag("dry-run", "the same as nodectl plan"),
			boolFlag("no-wait", "don't wait for Nodes to become Ready"),
			countFlag("concurrent-uploads", "upload `N` files at once; 0 is all", "5"),
			stringFlag("restore-from", "start a k0s cluster from this backup `FILE`"),
			stringFlag("kubeconfig-out", "merge an admin kubeconfig into `FILE`"),
			stringFlag("kubeconfig-api-address", "the server's `URL` in that kubeconfig"),
			stringFlag("kubeconfig-cluster", "the cluster's `NAME` in that kubeconfig"),
			stringFlag("kubeconfig-user", "the user's `NAME` in that kubeconfig"),
			refusedFlag("no-redact", "nodectl never logs secrets", false),
			refusedFlag("disable-downgrade-check", "Kubernetes can't be downgraded safely", false),
			refusedFlag("retry-interval", "nodectl's waits are watches or quick back-offs", true),
		}),
		Action: system.action(apply),
	}
}

func apply(ctx context.Context, in *invocation) error {
	if in.flags.Bool("dry-run") {
		return showPlan(ctx, in)
	}
	cluster, err := in.load()
	if err != nil {
		return err
	}
	if err := in.checkKubeconfigOut(); err != nil {
		return err
	}
	options := in.options(cluster)
	options.Holder = holder()
	if err := in.survey(ctx, cluster, options, slices.Concat(phase.Survey(), phase.Assess())); err != nil {
		return err
	}
	if options.Backup != "" && (cluster.K0s == nil || len(in.run.Plan.Taking(plan.Init)) == 0) {
		return errors.New("nothing was changed: --restore-from needs a k0s file whose controllers are all empty")
	}
	if err := in.execute(ctx, phase.Apply()); err != nil || !in.result.Executed {
		return err
	}
	if in.flags.String("kubeconfig-out") != "" {
		kubeconfig, err := in.run.Kubeconfig(in.flags.String("kubeconfig-api-address"), in.flags.String("kubeconfig-cluster"), in.flags.String("kubeconfig-user"))
		if err != nil {
			return err
		}
		return in.saveKubeconfigOut(kubeconfig)
	}
	return nil
}
