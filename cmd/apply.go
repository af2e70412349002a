package cmd

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"
)

func applyCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "apply",
		Usage:       "make the hosts and Nodes match the file",
		Description: examples("nodectl apply -c cluster.yaml", "nodectl apply --limit gpu --prune --yes"),
		Flags: slices.Concat(planFlags(), disruptionFlags(defaultWaitTimeout), []cli.Flag{
			yesFlag(), approveFlag(),
			boolFlag("dry-run", "the same as nodectl plan"),
			boolFlag("no-wait", "don't wait for new Nodes to become Ready"),
			countFlag("concurrent-uploads", "upload `N` files at once; 0 is all", "5"),
			stringFlag("restore-from", "start a new cluster from this backup `FILE`"),
			identityFlag(),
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
	if err := in.changeAll(ctx, cluster, in.options(cluster)); err != nil || !in.result.Completed {
		return err
	}
	if in.flags.String("kubeconfig-out") != "" {
		kubeconfig, err := in.connection.Kubeconfig(ctx, in.flags.String("kubeconfig-api-address"), in.flags.String("kubeconfig-cluster"), in.flags.String("kubeconfig-user"))
		if err != nil {
			return err
		}
		return in.saveKubeconfigOut(kubeconfig)
	}
	return nil
}
