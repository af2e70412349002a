package plan

// CheckUpgrade runs the distribution's own checks for an upgrade, and fetches the images that it needs.
type CheckUpgrade struct {
	// First is as in [Upgrade].
	First bool
}

func (CheckUpgrade) spec(h *Host) Spec {
	text := line("", "run the upgrade's preflight checks")
	if h.isController() {
		text.Text += ", and pull its images"
	}
	return Spec{Kind: "check-upgrade", Lines: []Line{text}, Unasked: true, Light: true}
}

// planUpgradeCheck checks a host before any is drained. A host that an earlier step may have to put right is checked later, just before its own drain.
func (h *Host) planUpgradeCheck(roll Phase, first bool) {
	switch {
	case !h.Facts.ChecksUpgrades:
	case len(h.Hooks.Upgrade.Before) > 0 || h.renewsFirst():
		h.add(roll, CheckUpgrade{first})
	default:
		h.add(CheckUpgrades, CheckUpgrade{first})
	}
}
