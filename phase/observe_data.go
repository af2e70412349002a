package phase

import (
	"context"
	"errors"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// observeData reads the hosts and etcd for a backup or a restore. It doesn't ask the API, which may well be down.
func (c *Connection) observeData(ctx context.Context) (snapshot plan.Snapshot, err error) {
	restores := c.options.Backup != nil
	hosts := slices.DeleteFunc(slices.Clone(c.cluster.Hosts), func(h *config.Host) bool {
		return !h.Reachable() || !h.Role.IsController() && (!restores || !c.inScope(h))
	})
	snapshot.Hosts, snapshot.NodesErr = c.probe(ctx, hosts, func(answer) {}), errors.New("the Nodes were not read")
	snapshot.Etcd = c.Etcd(ctx, snapshot.AnsweringEtcd(c.cluster))
	if restores {
		c.fleet.InspectNewHosts(ctx, nil)
		c.fleet.InspectEndpoint()
		if snapshot.Version, err = c.fleet.Version(ctx); err == nil {
			err = c.observeManifests(ctx, &snapshot)
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return snapshot, err
}
