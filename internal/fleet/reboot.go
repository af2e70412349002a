package fleet

import (
	"context"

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

// CloseRound notes that a round of reboots is complete.
func (h *Host) CloseRound(ctx context.Context) error { return h.host.CloseRound(ctx) }
