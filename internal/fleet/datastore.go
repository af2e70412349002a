package fleet

import (
	"context"
	"time"

	"github.com/nodectl/nodectl/internal/host"
)

// Datastore works on a controller's copy of the cluster's data.
type Datastore struct {
	host.Datastore
	owner *Host
}

// Datastore is only for a controller that runs the file's distribution, or will.
func (h *Host) Datastore() Datastore {
	h.stale.Store(true)
	return Datastore{h.latest.Load().distro.Datastore(), h}
}

// AwaitAPI waits until the control plane that was started serves, and probes the host for how to reach it.
func (d Datastore) AwaitAPI(ctx context.Context) error {
	if err := d.Datastore.AwaitAPI(ctx); err != nil {
		return err
	}
	_, err := d.owner.probe(ctx, nil)
	return err
}

// RestartKubelet restarts the service that runs the kubelet, with the settings that it has.
// It returns when the old kubelet had stopped, by the host's clock.
func (h *Host) RestartKubelet(ctx context.Context) (time.Time, error) {
	d, err := h.lastSeen()
	if err != nil {
		return time.Time{}, err
	}
	return h.host.RestartUnit(ctx, d.Unit())
}
