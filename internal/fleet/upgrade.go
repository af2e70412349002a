package fleet

import (
	"context"

	"github.com/nodectl/nodectl/internal/distro"
)

// CheckUpgrade runs the distribution's own checks for an upgrade, if it has any.
func (h *Host) CheckUpgrade(ctx context.Context, job distro.Job) error {
	d, err := h.current(ctx)
	if checker, checks := d.(distro.UpgradeChecker); checks {
		return checker.CheckUpgrade(ctx, job)
	}
	return err
}
