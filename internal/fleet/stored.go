package fleet

import (
	"context"
	"slices"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// CompareSettings compares the file with the settings that the cluster stores, and then with the hosts' copies of them.
// It completes the hosts' facts, and takes a second session only on a host that differs.
func (f *Fleet) CompareSettings(ctx context.Context, api distro.Objects) plan.Stored {
	f.observed = slices.DeleteFunc(f.controllers(), func(s *host.Snapshot) bool { return !f.runsWanted(s) || !s.Facts.Controller })
	if len(f.observed) == 0 {
		return plan.Stored{}
	}
	stored := f.wanted().CompareStored(ctx, api, f.observed)
	if stored.Err != nil || len(stored.Refused) > 0 {
		return stored.Stored
	}
	f.stored = stored
	group := f.newGroup()
	for _, h := range f.answered(f.cluster.Hosts) {
		if found := h.latest.Load(); f.runsWanted(found.Snapshot) && !h.Reset && !found.Facts.Data.Stopped {
			group.Go(func() error {
				if err := found.distro.InspectSettings(ctx); err != nil {
					found.Facts.Block(plan.BlocksApply, err)
				}
				return nil
			})
		}
	}
	_ = group.Wait() // The errors are in the facts.
	return stored.Stored
}

// StoreSettings makes the cluster store the file's settings. It reads them again, because an upgrade may have changed others.
func (f *Fleet) StoreSettings(ctx context.Context, api distro.Objects) error {
	return f.wanted().CompareStored(ctx, api, f.observed).Store(ctx, api)
}

// runsWanted reports whether a host is in a cluster of the file's distribution.
func (f *Fleet) runsWanted(s *host.Snapshot) bool {
	return s.Facts.State == plan.Member && s.Facts.Distro == f.cluster.Distro()
}
