package plan

import (
	"fmt"
	"slices"
)

// Wave is a part of a rollout. All its hosts are back before the next wave begins.
type Wave struct {
	Hosts Hosts
	// Window is how many of them are disrupted at a time.
	Window int
	// Label is the rollout.by label that they share, as key=value. It is empty where they share none.
	Label string
}

// Waves divides the workers of a phase. Those that are down or cordoned already go first, one at a time.
// Then one goes alone, so that a bad change costs one worker. The others follow, one value of rollout.by after the other.
func (p *Plan) Waves(phase Phase) (waves []Wave) {
	troubled := func(h *Host) bool { return h.disrupted() || h.notReady() }
	hosts := p.In(phase).first(troubled)
	alone := min(len(hosts.Where(troubled))+1, len(hosts))
	if alone == 0 {
		return nil
	}
	// A zone that has begun is finished first.
	var zones []string
	for _, h := range hosts {
		if !slices.Contains(zones, h.zone) {
			zones = append(zones, h.zone)
		}
	}
	hosts = slices.Concat(hosts[:alone-1], hosts[alone-1:].first(func(h *Host) bool { return h.zone == zones[0] }))
	waves = append(waves, Wave{Hosts: hosts[:alone], Window: 1})
	for _, zone := range zones {
		if members := hosts[alone:].Where(func(h *Host) bool { return h.zone == zone }); len(members) > 0 {
			waves = append(waves, Wave{members, p.WorkerWindow, zone})
		}
	}
	return waves
}

func (h *Host) notReady() bool { return h.Node != nil && !Ready(h.Node) }

// planRollout sets the window and each worker's zone. Workers that are out of service and stay so count against the window.
func (b *builder) planRollout() {
	workers := b.all.Where(func(h *Host) bool { return !h.isController() && h.Reachable() })
	options := b.cluster.Options
	window := max(1, len(workers)*options.Concurrency.WorkerDisruptionPercent/100)
	rolling := b.In(RollWorkers)
	out := workers.Where(func(h *Host) bool {
		return !slices.Contains(rolling, h) && !h.Reset && h.Node != nil && (h.notReady() || h.Node.Spec.Unschedulable || h.InMaintenance())
	})
	b.WorkerWindow = max(1, window-len(out))
	if limit := options.Concurrency.Limit; limit > 0 {
		b.WorkerWindow = min(b.WorkerWindow, limit)
	}
	// Without this check, each new run would break one more worker with the same change.
	lost := out.Where(func(h *Host) bool {
		return h.notReady() && !h.InMaintenance() && !h.Heavy() && !slices.ContainsFunc(b.scope.matching(h.Host, h.Node), excludes)
	})
	if len(lost) >= window && rolling.Any(func(h *Host) bool { return h.Node != nil && Ready(h.Node) && !h.disrupted() }) {
		b.Refuse("", fmt.Errorf("only %s may be down at a time, and that many are not Ready already (%s): fix them, give them maintenance: true, or leave them out with --limit '!NAME'",
			Count(window, "worker"), lost))
	}
	b.planZones(workers)
}

func (b *builder) planZones(workers Hosts) {
	by := b.cluster.Options.Rollout.By
	if by == "" || len(b.In(RollWorkers))+len(b.In(RemoveWorkers)) == 0 {
		return
	}
	for _, h := range workers {
		if values := b.scope.labelValues(h.Host, h.Node, by); len(values) > 0 {
			h.zone = by + "=" + values[0]
		}
	}
	if !workers.Any(func(h *Host) bool { return h.zone != "" }) {
		b.Refuse("", fmt.Errorf("no worker has the label %s: correct spec.options.rollout.by", by))
	}
}
