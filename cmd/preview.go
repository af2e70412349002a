package cmd

import (
	"cmp"
	"context"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/phase"
)

// observeWithPreview reads the cluster without its silent hosts, and shows that on stderr while it waits for them.
// If one answers after all, it reads the cluster again. So the result is the same as without a preview.
func (in *invocation) observeWithPreview(ctx context.Context, cluster *config.Cluster, options phase.Options) (plan.Snapshot, error) {
	hurried, cancel := context.WithCancel(ctx)
	defer cancel()
	in.dialer.Hurry(cancel)
	snapshot, err := in.connection.Observe(hurried)
	if err == nil {
		in.connection.AwaitLate(hurried, snapshot, func(silent []*config.Host) {
			if in.json() || in.markdown() {
				return
			}
			if err = in.err.Preview(in.progress, silent); snapshot.NodesErr != nil {
				in.err.Warning(in.progress, snapshot.NodesErr.Error())
			} else if err == nil {
				err = in.preview(snapshot, plan.Build(cluster, snapshot, options.Options))
			}
		})
	}
	in.dialer.Hurry(nil)
	if ctx.Err() != nil || hurried.Err() == nil {
		return snapshot, cmp.Or(context.Cause(ctx), err)
	}
	in.connection = phase.NewConnection(cluster, options, in.dialer, in.reporter())
	return in.connection.Observe(ctx)
}
