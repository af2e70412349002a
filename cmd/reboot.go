package cmd

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/internal/plan"
)

// rebootWaitTimeout is longer than other waits, because a server's firmware can take many minutes.
const rebootWaitTimeout = 15 * time.Minute

func rebootCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "reboot",
		Usage:       "drain, patch and reboot the hosts in turn",
		Description: examples("nodectl reboot --limit worker", "nodectl reboot --if-needed --run 'apt-get update && apt-get -y upgrade'"),
		Flags: slices.Concat(clusterFlags(), disruptionFlags(rebootWaitTimeout), []cli.Flag{
			stringFlag("run", "run this `COMMAND` as root before the reboot"),
			boolFlag("if-needed", "reboot only where the system asks for it"),
			limitFlag(), maxChangesFlag(), yesFlag(), approveFlag(), outputFlag("markdown"), boolFlag("dry-run", "show the plan, and change nothing"),
		}),
		Action: system.action(reboot),
	}
}

func reboot(ctx context.Context, in *invocation) error {
	if in.flags.IsSet("run") && strings.TrimSpace(in.flags.String("run")) == "" {
		return errors.New("--run needs a command")
	}
	cluster, err := in.load()
	if err != nil {
		return err
	}
	ownBootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // A system without it is not Linux, and so is no host.
	options := in.options(cluster)
	options.Health = true
	options.Reboot = &plan.RebootOptions{
		Run: in.flags.String("run"), IfNeeded: in.flags.Bool("if-needed"), NewRound: rand.Text(), OwnBootID: strings.TrimSpace(string(ownBootID)),
	}
	return in.change(ctx, cluster, options, in.flags.Bool("dry-run"))
}
