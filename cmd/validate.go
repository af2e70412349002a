package cmd

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/internal/plan"
)

func validateCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "validate",
		Usage:       "check the file without connecting to anything",
		Description: examples("nodectl validate -c cluster.yaml"),
		Flags:       append([]cli.Flag{configFlag(), outputFlag()}, commonFlags()...),
		Action:      system.action(validate),
	}
}

func validate(_ context.Context, in *invocation) error {
	cluster, err := in.load()
	if err != nil || in.json() {
		return err
	}
	_, err = fmt.Fprintf(in.Out, "Valid: %s, %s.\n", plan.Count(len(cluster.Hosts), "host"), plan.Count(len(cluster.Groups), "group"))
	return err
}
