package fleet

import (
	"context"

	"github.com/nodectl/nodectl/internal/endpoint"
	"github.com/nodectl/nodectl/internal/plan"
)

// InspectEndpoint completes the facts of the hosts that answered with their local balancer and virtual IP.
func (f *Fleet) InspectEndpoint() {
	for _, h := range f.answered(f.cluster.Hosts) {
		if found := h.latest.Load(); f.cluster.Provisions() && found.Facts.Distro == f.cluster.Distro() {
			endpoint.Inspect(found.Snapshot)
		}
	}
}

// SetEndpoint sets up, changes or removes the host's local balancer and virtual IP. No other change depends on them, so it needs no new probe.
func (h *Host) SetEndpoint(ctx context.Context, step plan.SetEndpoint) error {
	return endpoint.Set(ctx, h.latest.Load().Snapshot, step)
}
