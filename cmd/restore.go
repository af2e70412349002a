package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/internal/archive"
	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/phase"
)

func restoreCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "restore",
		Usage:       "restore a backup, or rebuild etcd after lost quorum",
		ArgsUsage:   "[FILE]",
		Description: examples("nodectl restore prod.tar.gz", "nodectl restore --identity key.txt prod.tar.gz.age", "nodectl restore --from-host 192.0.2.10"),
		Flags: slices.Concat(hostFlags(), []cli.Flag{
			&cli.StringFlag{Name: "from-host", Usage: "rebuild etcd from this `HOST`'s own data"},
			identityFlag(), yesFlag(), waitTimeoutFlag(defaultWaitTimeout), outputFlag(),
			boolFlag("force", "skip unreachable controllers and the snapshot"),
			boolFlag("no-wait", "don't wait for the Nodes to become Ready"),
			boolFlag("dry-run", "check the backup and show the plan"),
		}),
		Before: atMost(1),
		Action: system.action(restore),
	}
}

// hostFlags are for the commands that reach the cluster only through its hosts.
func hostFlags() []cli.Flag {
	return slices.DeleteFunc(clusterFlags(), func(f cli.Flag) bool { return f.Names()[0] == "kubeconfig" || f.Names()[0] == "context" })
}

func identityFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "identity", Usage: "decrypt the backup with the key in `FILE`", EnvVars: variable("identity"), KeepSpace: true}
}

func restore(ctx context.Context, in *invocation) error {
	path, fromHost := in.flags.Args().First(), in.flags.String("from-host")
	if (path == "") == (fromHost == "") {
		return errors.New("restore needs either a backup FILE or --from-host HOST")
	}
	cluster, err := in.loadProvisioning()
	if err != nil {
		return err
	}
	options := in.options(cluster)
	options.FromHost, options.Replace = fromHost, true
	if err := in.openBackup(ctx, path, &options); err != nil {
		return err
	}
	return in.change(ctx, cluster, options, in.flags.Bool("dry-run"))
}

// openBackup checks a whole archive, before any host is touched, and adds it to the options. An empty path adds nothing.
func (in *invocation) openBackup(ctx context.Context, path string, options *phase.Options) error {
	if path == "" {
		return nil
	}
	identities, err := archive.Identities(in.flags.StringSlice("identity"))
	if err != nil {
		return fmt.Errorf("--identity: %w", err)
	}
	if options.Archive, err = await.Call(ctx, func() (*archive.File, error) { return archive.Open(path, identities) }, nil); err != nil {
		return err
	}
	options.Backup = options.Archive.Summary(time.Now())
	return nil
}
