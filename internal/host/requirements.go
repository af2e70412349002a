package host

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// MiB is the unit of [Room.Bytes].
const MiB = 1 << 20

// Room is the free space that an install needs in one directory.
type Room struct {
	Dir   string
	Bytes int64
	// Percent is the share of the file system that must be free, or else the kubelet evicts pods.
	Percent int64
}

// PreparedByHooks reports whether the user's commands run before an install. They may supply what the probe found missing.
func (h *Host) PreparedByHooks() bool {
	return len(slices.Concat(h.Hooks.Connect.Before, h.Hooks.Connect.After, h.Hooks.Apply.Before, h.Hooks.Install.Before)) > 0
}

// CheckRoom blocks an install if one of these directories lacks space. The probe must have measured them, with `room`.
func (s *Snapshot) CheckRoom(needs ...Room) {
	if s.PreparedByHooks() {
		return
	}
	for _, need := range needs {
		var free, all, size int64
		// A file system that has no fixed size reports none.
		if _, err := fmt.Sscan(s.Report["room "+need.Dir], &free, &all, &size); err != nil || all == 0 {
			continue
		}
		if least := max(need.Bytes, all*size/100*need.Percent); free*size < least {
			why := ""
			if least > need.Bytes {
				why = fmt.Sprintf(", because the kubelet evicts pods below %d%% unless evictionHard says otherwise", need.Percent)
			}
			s.BlockInstall("%s has %s free, and needs %s%s: free some space, or mount a larger disk there", need.Dir, plan.Bytes(free*size), plan.Bytes(least), why)
			return // The other directories are often on the same disk.
		}
	}
}

// LacksBridgeFilter reports whether the kernel of a new host has br_netfilter neither loaded nor at hand.
func (s *Snapshot) LacksBridgeFilter() bool {
	return s.Report.Has("no-br-netfilter") && !s.PreparedByHooks()
}

// BlockForBridgeFilter blocks an install for the lack of br_netfilter. otherwise says how to do without it.
func (s *Snapshot) BlockForBridgeFilter(otherwise string) {
	s.BlockInstall("its kernel lacks the module br_netfilter, without which pods can't reach Services through a bridge: "+
		"install the modules of kernel %s (linux-modules-extra on Ubuntu, kernel-modules-extra on RHEL), or %s", s.Report["no-br-netfilter"], otherwise)
}

// BootSwap names a file that turns swap on when a new host boots, or returns nothing.
func (s *Snapshot) BootSwap() string {
	for line := range strings.Lines(s.Report["fstab-swap"]) {
		// /swap.img none swap sw 0 0
		words := append(strings.Fields(line), "", "", "", "")
		if !strings.HasPrefix(words[0], "#") && words[2] == "swap" && !slices.Contains(strings.Split(words[3], ","), "noauto") {
			return "/etc/fstab"
		}
	}
	if unit, found := s.Report["swap-unit"]; found {
		return path.Base(unit)
	}
	return ""
}

// Offered returns the version of each of these packages that the host's repositories have. It installs nothing.
// The answer is kept for the run, because it may take a download of the repositories' lists.
func (h *Host) Offered(ctx context.Context, names ...string) (map[string]string, error) {
	out, err := h.offered.FirstSuccess(strings.Join(names, " "), func() (string, error) {
		return h.Exec(ctx, remote.Command{Script: script("offered"), Args: names})
	})
	versions := map[string]string{}
	for line := range strings.Lines(out) {
		if words := strings.Fields(line); len(words) == 2 {
			versions[words[0]] = words[1][strings.Index(words[1], ":")+1:] // It may start with an epoch.
		}
	}
	return versions, err
}

// SetAside renames files to PATH.before-nodectl. Earlier copies get numbers.
func (h *Host) SetAside(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := h.Change(ctx, remote.Command{Script: script("set-aside"), Args: paths})
	return err
}
