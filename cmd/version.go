package cmd

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"
)

// release is set by the linker in a packaged build, and never after.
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

// version is the packager's word, or else Go's: a tag, or a commit with +dirty where the tree had changes.
func version() string {
	if release != "" {
		return release
	}
	if info, found := debug.ReadBuildInfo(); found && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "(built without version control information)"
}
