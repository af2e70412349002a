package cmd

import (
	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/internal/importer"
)

func initCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "init",
		Usage:       "write a starter file",
		ArgsUsage:   "[[USER@]HOST[:PORT] ...]",
		Description: examples("nodectl init ops@192.0.2.10 ops@192.0.2.11:2222 > cluster.yaml"),
		Flags: []cli.Flag{
			boolFlag("k0s", "install k0s instead of kubeadm"),
			&cli.IntFlag{Name: "controller-count", Aliases: []string{"C"}, Usage: "the first `N` hosts are controllers", Value: 1, EnvVars: variable("controller-count")},
		},
		Action: func(c *cli.Context) error {
			file, err := importer.Starter(c.Args().Slice(), c.Bool("k0s"), c.Int("controller-count"))
			if err == nil {
				_, err = system.Out.Write(file)
			}
			return err
		},
	}
}
