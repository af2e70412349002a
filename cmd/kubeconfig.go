package cmd

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
)

func kubeconfigCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "kubeconfig",
		Usage:       "print an admin kubeconfig, read from a controller",
		Description: examples("nodectl kubeconfig > admin.conf", "nodectl kubeconfig --address https://api.example.com:6443"),
		Flags: append([]cli.Flag{
			configFlag(),
			stringFlag("address", "the server's `URL`"),
			stringFlag("cluster", "the cluster's `NAME`"),
			stringFlag("user", "the user's `NAME`"),
		}, commonFlags()...),
		Action: system.action(kubeconfig),
	}
}

func kubeconfig(ctx context.Context, in *invocation) error {
	cluster, err := in.load()
	if err != nil {
		return err
	}
	cluster.Kubeconfig = config.Kubeconfig{} // spec.kubeconfig may name the file that this output is redirected to.
	if _, err := in.connect(ctx, cluster, in.options(cluster)); err != nil {
		return err
	}
	text, err := in.connection.Kubeconfig(ctx, in.flags.String("address"), in.flags.String("cluster"), in.flags.String("user"))
	if err != nil {
		return err
	}
	return writeSecret(in.Out, text)
}
