package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/view"
	"github.com/nodectl/nodectl/phase"
)

func statusCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "status",
		Usage:       "list the fleet, or explain each key of one Node",
		ArgsUsage:   "[NODE]",
		Description: examples("nodectl status", "nodectl status worker-7"),
		Flags:       append(clusterFlags(), limitFlag(), apiOnlyFlag(), outputFlag()),
		Before:      atMost(1),
		Action:      system.action(status),
	}
}

func status(ctx context.Context, in *invocation) error {
	cluster, err := in.load()
	if err != nil {
		return err
	}
	options, name := in.options(cluster), in.flags.Args().First()
	if name != "" {
		options.Limit = plan.Limit{name}
	}
	if err := in.survey(ctx, cluster, options, phase.Survey()); err != nil {
		return err
	}
	in.status = &view.Status{Fleet: view.Fleet(in.run.Plan)}
	// If a host or the API didn't answer, the name may well exist.
	unanswered := slices.ContainsFunc(in.run.Plan.Failures, func(f plan.Failure) bool { return f.Phase != "plan" })
	if name != "" && len(in.status.Fleet) == 0 && !unanswered {
		in.run.Plan.Failures = nil
		return fmt.Errorf("no Node or host is named %q", name)
	}
	if name != "" && len(in.run.Plan.Nodes) == 1 {
		if in.status.Keys, err = explain(ctx, in.run); err != nil {
			return err
		}
	}
	if in.json() {
		return nil
	}
	return errors.Join(in.out.Status(in.Out, *in.status), in.err.Notices(in.Err, in.run.Plan.Notices))
}

// explain describes each key of the plan's one Node. It reads the Node again, because the list leaves out who wrote each key.
func explain(ctx context.Context, run *phase.Run) ([]view.KeyRow, error) {
	node := run.Plan.Nodes[0]
	whole, err := run.API.Node(ctx, node.Name)
	if err != nil {
		return nil, err
	}
	var flags map[config.Key]string
	for _, host := range run.Plan.Hosts {
		if host.Host == node.Host && host.Facts.Known() {
			flags = host.Facts.Flags
		}
	}
	return view.Keys(node, flags, func(key config.Key) []string { return kube.Writers(whole, key) }), nil
}
