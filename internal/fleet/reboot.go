package fleet

import (
	"context"
	"errors"
	"fmt"

	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// Patch runs the user's command as root, and returns the end of its output.
func (h *Host) Patch(ctx context.Context, command string) (string, error) {
	h.stale.Store(true)
	return h.host.Patch(ctx, command)
}

// Reboot starts a reboot. It returns false if the system needed none.
func (h *Host) Reboot(ctx context.Context, task plan.Reboot) (bool, error) {
	h.stale.Store(true)
	return h.host.Reboot(ctx, task)
}

// AwaitBoot waits until the host has another boot ID than from, and returns it.
func (h *Host) AwaitBoot(ctx context.Context, from string) (string, error) {
	defer h.host.Link.Close() // Another call may have connected to the system that was going down.
	return host.AwaitBoot(ctx, func() host.Link { return h.fleet.newLink(h.fleet.dialer, h.Transport) }, from)
}

// Serves returns an error until a controller's own etcd member and API server work.
// It asks them directly where it can, because the kubelet's probes notice a start only many seconds later.
func (h *Host) Serves(ctx context.Context) error {
	switch health := h.Health(ctx, false); {
	case health.Err != nil:
		return health.Err
	case health.Etcd != nil && health.Etcd.Leader == "":
		return errors.New("its etcd member hasn't found a leader")
	case health.API == nil || health.API.State == plan.PartUnknown:
		return h.Settled(ctx)
	case health.API.State != plan.PartWorking:
		return fmt.Errorf("its API server is not ready: %s", health.API.Detail)
	}
	return nil
}

// CloseRound notes that a round of reboots is complete.
func (h *Host) CloseRound(ctx context.Context) error { return h.host.CloseRound(ctx) }
