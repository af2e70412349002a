package cmd

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"
)

// release is the version of a packaged build. The linker sets it, and nothing changes it.
var release string //nolint:gochecknoglobals // The linker can only set a variable.

func versionCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "version",
		Usage:       "print the version",
		Description: examples("nodectl version"),
		Action: func(*cli.Context) error {
			_, err := fmt.Fprintf(system.Out, "nodectl %s %s %s/%s\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}

// version returns release, or else the version that Go recorded: a tag or a commit, with +dirty if the tree had changes.
func version() string {
	if release != "" {
		return release
	}
	if info, found := debug.ReadBuildInfo(); found && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "(built without version control information)"
}
