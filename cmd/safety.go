package cmd

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
)

// safetyFlags returns the flags that limit what a run changes, or that choose its cluster.
func safetyFlags() []string {
	return []string{"dry-run", "approve", "limit", "max-changes", "api-only", "kubeconfig", "context", "in-cluster", "lease", "concurrency", "timeout"}
}

// readOnly reports whether a command changes no host and no cluster. A new command is taken to change things until it is listed here.
func readOnly(command *cli.Command) bool {
	return slices.Contains([]string{"plan", "validate", "status", "report", "import", "init", "kubeconfig", "schema", "completion", completeName, "version"}, command.Name)
}

// supports reports whether a command does what a safety flag asks for.
func supports(command *cli.Command, name string) bool {
	if command.Name == "watch" && name == "api-only" { // It never changes a host.
		return true
	}
	return readOnly(command) || slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
}

// checkSafetyVariables refuses to run a command that would ignore the variable of a safety flag.
func checkSafetyVariables(command *cli.Command, environ config.Environ) error {
	for _, name := range safetyFlags() {
		value := environ[variable(name)[0]]
		on, err := strconv.ParseBool(value)
		off := value == "" || err == nil && !on && name != "max-changes" // There, 0 is the strictest limit.
		if !off && !supports(command, name) {
			return fmt.Errorf("nothing was changed: %s is set, but %s has no --%s. Unset the variable to run it", variable(name)[0], command.Name, name)
		}
	}
	return nil
}
