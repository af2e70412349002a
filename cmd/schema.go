package cmd

import (
	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config/loader"
)

func schemaCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "schema",
		Usage:       "print the file's JSON Schema, for editors",
		Description: examples("nodectl schema > nodectl.schema.json"),
		Action: func(*cli.Context) error {
			_, err := system.Out.Write(loader.Schema())
			return err
		},
	}
}
