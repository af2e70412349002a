package distro

import "context"

// UpgradeChecker is a [Host] whose distribution has checks of its own for an upgrade.
type UpgradeChecker interface {
	// CheckUpgrade runs those checks with the staged programs, and may fetch images. It disturbs nothing that runs.
	CheckUpgrade(ctx context.Context, job Job) error
}
