package phase

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/nodectl/nodectl/internal/plan"
)

// pace is how a phase goes through its subjects.
type pace struct {
	// window is how many are under way at once; the next starts as soon as any ends. Zero is all.
	window int
	// strict starts no more after a failure, and ends the workflow.
	strict bool
}

func (r *Run) together() pace { return pace{window: r.cluster.Options.Concurrency.Limit} }

func oneByOne() pace { return pace{window: 1, strict: true} }

// rolling disrupts no more than the allowed share of the workers at a time.
func (r *Run) rolling() pace {
	workers := 0
	for _, host := range r.cluster.Hosts {
		if !host.Role.IsController() && host.Reachable() {
			workers++
		}
	}
	concurrency := r.cluster.Options.Concurrency
	window := max(1, workers*concurrency.WorkerDisruptionPercent/100)
	if concurrency.Limit > 0 {
		window = min(window, concurrency.Limit)
	}
	return pace{window: window, strict: true}
}

// each does the work for every item, and puts each failure on record under the item's subject.
func each[T any](ctx context.Context, r *Run, pace pace, items []T, subjectOf func(T) string, work func(T) error) error {
	if len(items) == 0 {
		return nil
	}
	r.progress.Begin(r.title, len(items))
	defer r.progress.End()
	var group errgroup.Group
	if pace.window > 0 {
		group.SetLimit(pace.window)
	}
	var stopped atomic.Bool
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil || stopped.Load() {
				return nil
			}
			subject := subjectOf(item)
			r.log.Debugf("%s: %s", r.title, subject)
			r.progress.Working(subject)
			err := work(item)
			r.progress.Finished(subject, err)
			if err != nil && ctx.Err() == nil {
				r.fail(subject, err)
				stopped.Store(pace.strict)
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are on record.
	if stopped.Load() {
		return errStopped
	}
	return nil
}

// eachHost passes over the hosts that have failed already. The machine is nil for a host that is gone.
func (r *Run) eachHost(ctx context.Context, pace pace, hosts plan.Hosts, work func(*plan.Host, *machine) error) error {
	hosts = hosts.Where(func(h *plan.Host) bool { return !r.hasFailed(subjectOf(h)) })
	return each(ctx, r, pace, hosts, subjectOf, func(h *plan.Host) error { return work(h, r.machine(h.Host)) })
}

func subjectOf(h *plan.Host) string { return plan.HostSubject(h.Host) }

func isController(h *plan.Host) bool { return h.Role.IsController() }
func isWorker(h *plan.Host) bool     { return !h.Role.IsController() }

// stopIfAnyFailed ends the workflow if one of these hosts has failed.
func (r *Run) stopIfAnyFailed(hosts plan.Hosts) error {
	if hosts.Any(func(h *plan.Host) bool { return r.hasFailed(subjectOf(h)) }) {
		return errStopped
	}
	return nil
}
