package cmd

import (
	"context"
	"errors"
	"os"
	"path/filepath"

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
	// A shell makes the file that it redirects to readable by all.
	if file, isFile := in.Out.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			_ = file.Chmod(secretMode) // Not every file system has modes.
		}
	}
	_, err = in.Out.Write(text)
	return err
}

// writeSecret replaces a file in one step, and never lets others read it.
func writeSecret(path string, secret []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // It is gone already where all went well.
	_, err = draft.Write(secret)
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
