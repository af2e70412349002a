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
		Usage:       "show the fleet and its health, or one Node's keys",
		ArgsUsage:   "[NODE]",
		Description: examples("nodectl status", "nodectl status worker-7"),
		Flags:       append(clusterFlags(), limitFlag(), apiOnlyFlag(), boolFlag("detailed-exitcode", "exit 2 where anything needs attention"), outputFlag()),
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
	options.Manifests = len(options.Limit) == 0
	in.preview = func(snapshot plan.Snapshot, p *plan.Plan) error {
		return in.err.Status(in.progress, *view.NewStatus(cluster, p, snapshot))
	}
	p, _, status, err := in.readStatus(ctx, cluster, options)
	if err != nil {
		return err
	}
	in.result.Plan, in.status = p, status
	// If a host or the API didn't answer, the name may well exist.
	unanswered := slices.ContainsFunc(p.Failures, func(f plan.Failure) bool { return f.Phase != "plan" })
	if name != "" && len(in.status.Fleet) == 0 && !unanswered {
		p.Failures = nil
		return fmt.Errorf("no Node or host is named %q", name)
	}
	if name != "" && len(p.Nodes) == 1 {
		if in.status.Keys, err = explain(ctx, p, in.connection.Client); err != nil {
			return err
		}
	}
	if !in.json() {
		err = errors.Join(in.out.Status(in.Out, *status), in.err.Problems(in.Err, status.Health), in.err.Notices(in.Err, p.Notices))
	}
	if err == nil && in.flags.Bool("detailed-exitcode") && (!status.Health.OK || p.Pending()) {
		return exit(exitPending)
	}
	return err
}

// readStatus observes the cluster with its health, and compares it with the file.
func (in *invocation) readStatus(ctx context.Context, cluster *config.Cluster, options phase.Options) (*plan.Plan, plan.Snapshot, *view.Status, error) {
	options.Health = true
	snapshot, err := in.observe(ctx, cluster, options)
	if err != nil {
		return nil, snapshot, nil, err
	}
	p := plan.Build(cluster, snapshot, options.Options)
	if p.Partial { // That apply can fix the API doesn't make it work.
		p.Failures, p.Notices = append(p.Failures, plan.Failure{Phase: "observe", Err: snapshot.NodesErr}), nil
	}
	return p, snapshot, view.NewStatus(cluster, p, snapshot), nil
}

// explain describes each key of the plan's one Node. It reads the Node again, because the list leaves out who wrote each key.
func explain(ctx context.Context, p *plan.Plan, api *kube.Client) ([]view.KeyRow, error) {
	node := p.Nodes[0]
	whole, err := api.Node(ctx, node.Name)
	if err != nil {
		return nil, err
	}
	var flags map[config.Key]string
	for _, host := range p.Hosts {
		if host.Host == node.Host && host.Facts.Known() {
			flags = host.Facts.Flags
		}
	}
	return view.Keys(node, flags, func(key config.Key) []string { return kube.Writers(whole, key) }), nil
}
