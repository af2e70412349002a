package cmd

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/internal/importer"
)

func initCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "init",
		Usage:       "write a starter file, or adopt a cluster",
		ArgsUsage:   "[[USER@]HOST[:PORT] ...]",
		Description: examples("nodectl init ops@192.0.2.10 ops@192.0.2.11:2222 > cluster.yaml", "nodectl init --adopt ops@192.0.2.10 > cluster.yaml"),
		Flags: append([]cli.Flag{
			boolFlag("k0s", "install k0s instead of kubeadm"),
			&cli.IntFlag{Name: "controller-count", Aliases: []string{"C"}, Usage: "the first `N` hosts are controllers", Value: 1, EnvVars: variable("controller-count")},
			stringFlag("adopt", "describe the cluster of the controller `HOST`"),
			stringFlag("bastion", "with --adopt, log in through this `HOST`"),
			stringFlag("ssh-key", "with --adopt, log in with this key `FILE`"),
		}, connectionFlags()...),
		Action: func(c *cli.Context) error {
			if c.IsSet("adopt") {
				return system.action(adopt)(c)
			}
			if c.IsSet("bastion") || c.IsSet("ssh-key") {
				return errors.New("--bastion and --ssh-key are for --adopt: in a starter file, set ssh.bastion and ssh.keyPath yourself")
			}
			file, err := importer.Starter(c.Args().Slice(), c.Bool("k0s"), c.Int("controller-count"))
			if err == nil {
				_, err = system.Out.Write(file)
			}
			return err
		},
	}
}
