package phase

import (
	"context"
	"errors"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// AwaitLate waits for the hosts that a hurried dialer left out of a snapshot. If there are any, it first calls meanwhile.
// Afterwards the snapshot has the reason for each that never answered.
func (c *Connection) AwaitLate(ctx context.Context, snapshot plan.Snapshot, meanwhile func(silent []*config.Host)) {
	late := map[*config.Host]*remote.LateError{}
	for host, facts := range snapshot.Hosts {
		if !facts.Known() {
			late[host], _ = errors.AsType[*remote.LateError](facts.Failure.Err)
		}
	}
	hosts := slices.DeleteFunc(slices.Clone(c.cluster.Hosts), func(h *config.Host) bool { return late[h] == nil })
	if silent := slices.DeleteFunc(slices.Clone(hosts), func(h *config.Host) bool { return !late[h].Pending() }); len(silent) > 0 {
		meanwhile(silent)
	}
	each(ctx, batch{Reporter: c.reporter, title: "wait for silent hosts"}, hosts, plan.HostSubject, func(h *config.Host) error {
		err := late[h].Wait(ctx)
		if err != nil {
			snapshot.Hosts[h].Failure.Err = err
		}
		return err
	})
}
