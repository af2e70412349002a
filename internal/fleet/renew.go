package fleet

import (
	"context"
	"time"

	"github.com/nodectl/nodectl/internal/distro"
)

// Renew makes certificates again, and restarts what uses them. Afterwards, [Host.API] has the new credentials.
// It returns when the old kubelet had stopped, by the host's clock.
func (h *Host) Renew(ctx context.Context, job distro.Renewal) (stopped time.Time, err error) {
	err = h.changeAndProbe(ctx, func(d distro.Host) (err error) {
		stopped, err = d.Renew(ctx, job)
		return err
	})
	return stopped, err
}
