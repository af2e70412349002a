package cmd

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/phase"
)

// open makes the connection, which reaches nothing yet.
func (in *invocation) open(ctx context.Context, cluster *config.Cluster, options phase.Options) error {
	if err := options.Limit.Check(); err != nil {
		return err
	}
	if options.Manifests {
		if err := loader.FetchManifests(ctx, cluster, in.Environ); err != nil {
			return err
		}
	}
	in.dialer = in.newDialer(ctx)
	in.connection = phase.NewConnection(cluster, options, in.dialer, in.reporter())
	return nil
}

func (in *invocation) newDialer(ctx context.Context) *remote.Dialer {
	return remote.NewDialer(remote.Options{Log: in.log, Environ: in.Environ, Passphrase: in.passphrase(ctx)})
}

// observe connects to the cluster and reads it.
func (in *invocation) observe(ctx context.Context, cluster *config.Cluster, options phase.Options) (plan.Snapshot, error) {
	if err := in.open(ctx, cluster, options); err != nil {
		return plan.Snapshot{}, err
	}
	defer in.showCluster()
	if in.preview != nil {
		return in.observeWithPreview(ctx, cluster, options)
	}
	return in.connection.Observe(ctx)
}

// connect finds the cluster's API for a command that leaves the hosts alone, and returns the Nodes.
func (in *invocation) connect(ctx context.Context, cluster *config.Cluster, options phase.Options) ([]*corev1.Node, error) {
	options.APIOnly = true
	snapshot, err := in.observe(ctx, cluster, options)
	if err == nil && snapshot.NodesErr != nil {
		in.result.Failures, err = []plan.Failure{{Phase: "connect", Err: snapshot.NodesErr}}, exit(exitFailure)
	}
	return snapshot.Nodes, err
}

// change plans a run, shows the plan, gets consent where it is needed, and carries it out.
// With dryRun it stops once the plan is shown.
func (in *invocation) change(ctx context.Context, cluster *config.Cluster, options phase.Options, dryRun bool) error {
	if options.Manifests = !options.Reset && options.Reboot == nil; !dryRun {
		options.Holder = holder()
	}
	if err := in.openBackup(ctx, in.flags.String("restore-from"), &options); err != nil {
		return err
	}
	snapshot, err := in.observe(ctx, cluster, options)
	if err != nil {
		return err
	}
	p := plan.Build(cluster, snapshot, options.Options)
	in.result.Plan = p
	if changed := p.Changed(); len(changed) > 0 {
		p.Impact = in.connection.Client.Impact(ctx, changed, snapshot.Nodes)
	}
	if len(p.Drained()) > 0 {
		in.connection.Client.AssessDrains(ctx, p)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := in.identify(p, snapshot.Nodes, dryRun); err != nil {
		return err
	}
	if !in.json() && !in.markdown() {
		err = in.out.Plan(in.Out, p)
	}
	if err != nil || dryRun || p.Refused {
		return err
	}
	if err := in.consent(ctx, p); err != nil {
		return err
	}
	in.result.Executed = true
	in.result.Outcome = phase.Execute(ctx, p, in.connection, phase.Settings{
		Reporter: in.reporter(), Concurrency: cluster.Options.Concurrency.Limit, WaitTimeout: in.flags.Duration("wait-timeout"),
		Backup: options.Archive,
	})
	if in.showCluster(); options.Reset {
		return nil
	}
	return in.connection.ExplainFailures(ctx, in.result.Failures)
}

func (in *invocation) reporter() phase.Reporter {
	return phase.Reporter{Progress: in.progress, Log: in.log}
}

// showCluster says which cluster the run has found or made, once.
func (in *invocation) showCluster() {
	if client := in.connection.Client; client != nil && client.Server != in.result.Server {
		in.result.Server, in.result.Why = client.Server, in.connection.Why
		in.err.Cluster(in.progress, client.Server, in.connection.Why)
	}
}

// holder names this run to another that finds a host locked.
func holder() string {
	name := "someone"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname() // The rest still helps.
	return fmt.Sprintf("%s@%s, pid %d, since %s", name, host, os.Getpid(), time.Now().Format(time.RFC3339))
}
