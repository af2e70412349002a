package fleet

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// InspectNewHosts completes the facts of the hosts that are yet to be installed: their addresses, which depend on the
// other hosts and the Nodes, and the checks that take a session. A cluster with no such host costs nothing.
func (f *Fleet) InspectNewHosts(ctx context.Context, nodes []*corev1.Node) {
	answered, facts := f.answered(f.cluster.Hosts), map[*config.Host]*plan.Facts{}
	for _, h := range answered {
		facts[h.Host] = h.latest.Load().Facts
	}
	plan.ChooseAddresses(f.cluster, facts, nodes)
	group := f.newGroup()
	for _, h := range answered {
		if found := h.latest.Load(); found.Facts.State != plan.Member && found.distro != nil && !h.Reset {
			h.host.Choose(found.Facts.Choice)
			group.Go(func() error {
				found.distro.CheckInstall(ctx)
				return nil
			})
		}
	}
	_ = group.Wait() // The errors are in the facts.
}

// newGroup returns a group that works on as many hosts at once as the file allows.
func (f *Fleet) newGroup() *errgroup.Group {
	var group errgroup.Group
	if limit := f.cluster.Options.Concurrency.Limit; limit > 0 {
		group.SetLimit(limit)
	}
	return &group
}
