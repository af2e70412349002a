package cmd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

const defaultWaitTimeout = 5 * time.Minute

// variable returns the environment variable of a flag, as the list that the CLI library takes.
func variable(flag string) []string {
	return []string{"NODECTL_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))}
}

func boolFlag(name, usage string, aliases ...string) *cli.BoolFlag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, EnvVars: variable(name), DisableDefaultText: true}
}

func stringFlag(name, usage string, aliases ...string) *cli.StringFlag {
	return &cli.StringFlag{Name: name, Aliases: aliases, Usage: usage, EnvVars: variable(name)}
}

func countFlag(name, usage, defaultText string) *cli.UintFlag {
	return &cli.UintFlag{Name: name, Usage: usage, DefaultText: defaultText, EnvVars: variable(name)}
}

// commonFlags are for every command that prints progress or messages beside its result.
func commonFlags() []cli.Flag {
	return []cli.Flag{
		boolFlag("debug", "log each connection and step", "trace"),
		boolFlag("no-color", "don't use colours"),
	}
}

func configFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "config", Aliases: []string{"c"}, Usage: "cluster `FILE`, or - for stdin", DefaultText: defaultConfig,
		EnvVars: variable("config"), KeepSpace: true,
	}
}

// outputFlag offers text, JSON and the other formats that are given.
func outputFlag(others ...string) cli.Flag {
	formats := slices.Concat(others, []string{"text", "json"})
	choice := strings.Join(formats[:len(formats)-1], ", ") + " or json"
	flag := stringFlag("output", "`FORMAT`: "+choice, "o")
	flag.Value = "text"
	flag.Action = func(_ *cli.Context, format string) error {
		if !slices.Contains(formats, format) {
			return fmt.Errorf("--output must be %s, not %q", choice, format)
		}
		return nil
	}
	return flag
}

// clusterFlags are for every command that reaches the cluster.
func clusterFlags() []cli.Flag {
	return append([]cli.Flag{
		configFlag(),
		stringFlag("kubeconfig", "use this kubeconfig `FILE`"),
		stringFlag("context", "use this kubeconfig context `NAME`"),
	}, connectionFlags()...)
}

// connectionFlags are those of clusterFlags that need no file.
func connectionFlags() []cli.Flag {
	return append([]cli.Flag{
		countFlag("concurrency", "work on `N` hosts at once; 0 is all", "30"),
		&cli.DurationFlag{Name: "timeout", Usage: "give up after this `DURATION`", DefaultText: "never", EnvVars: variable("timeout")},
	}, commonFlags()...)
}

func limitFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "limit", Usage: "only these `NAMES`, roles or labels; ! excludes", EnvVars: variable("limit")}
}

func yesFlag() cli.Flag { return boolFlag("yes", "don't ask for consent", "y") }

func apiOnlyFlag() cli.Flag { return boolFlag("api-only", "use only the API; don't touch the hosts") }

func forceFlag() cli.Flag { return boolFlag("force", "remove an unreachable host without wiping it") }

func pruneFlag() cli.Flag { return boolFlag("prune", "remove keys that are no longer in the file") }

func maxChangesFlag() cli.Flag {
	return countFlag("max-changes", "refuse to change more than `N` Nodes", "any")
}

// disruptionFlags are for the commands that drain Nodes and wait for them.
func disruptionFlags(waitTimeout time.Duration) []cli.Flag {
	return []cli.Flag{
		boolFlag("no-drain", "don't drain a Node before it is disrupted"),
		stringFlag("evict-taint", "put this `TAINT` on a Node during its drain"),
		waitTimeoutFlag(waitTimeout),
	}
}

func waitTimeoutFlag(waitTimeout time.Duration) cli.Flag {
	return &cli.DurationFlag{
		Name: "wait-timeout", Aliases: []string{"default-timeout"}, Usage: "wait this `DURATION` for a Node or etcd",
		Value: waitTimeout, EnvVars: variable("wait-timeout"),
	}
}

// refusedFlag returns a hidden flag that fails with the reason why it is not supported. Users may know it from other tools.
func refusedFlag(name, why string, takesValue bool) cli.Flag {
	refusal := fmt.Errorf("--%s is not supported: %s", name, why)
	if takesValue {
		return &cli.StringFlag{Name: name, Hidden: true, Action: func(*cli.Context, string) error { return refusal }}
	}
	return &cli.BoolFlag{Name: name, Hidden: true, Action: func(*cli.Context, bool) error { return refusal }}
}
