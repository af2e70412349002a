package cmd

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/phase"
)

const secretMode = 0o600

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
	cluster.Kubeconfig = config.Kubeconfig{} // It may name the very file that is being made.
	options := in.options(cluster)
	options.APIOnly = true
	if err := in.survey(ctx, cluster, options, phase.Connect()); err != nil {
		return err
	}
	text, err := in.run.Kubeconfig(in.flags.String("address"), in.flags.String("cluster"), in.flags.String("user"))
	if err != nil {
		return err
	}
	return writeSecret(in.Out, text)
}

// writeSecret first keeps others from reading a file, which a shell's redirection lets them.
func writeSecret(to io.Writer, secret []byte) error {
	if file, isFile := to.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			_ = file.Chmod(secretMode) // Not every file system has modes.
		}
	}
	_, err := to.Write(secret)
	return err
}

func saveSecret(path string, secret []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, secretMode)
	if err != nil {
		return err
	}
	return errors.Join(writeSecret(file, secret), file.Close())
}
