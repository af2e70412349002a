package phase

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

// disrupted puts first the hosts that are down or drained already, since the others may have to wait for them.
func (r *Run) disrupted() plan.Hosts {
	hosts := r.Plan.Taking(plan.Upgrade, plan.Restart, plan.Uncordon)
	out := func(h *plan.Host) bool {
		return h.Facts.Down || h.Node != nil && h.Node.Annotations[plan.DisruptionKey] != ""
	}
	return slices.Concat(hosts.Where(out), hosts.Where(func(h *plan.Host) bool { return !out(h) }))
}

func (r *Run) rollControllers(ctx context.Context) error {
	// The first to be upgraded also moves the cluster's shared settings on.
	led := r.Plan.Hosts.Any(func(h *plan.Host) bool { return isController(h) && h.Running() == r.observed.Version })
	return r.eachHost(ctx, oneByOne(), r.disrupted().Where(isController), func(h *plan.Host, m *machine) error {
		if err := r.poll(ctx, func() error { return r.fleet.Etcd(ctx, r.members()).CanRestart(h) }); err != nil {
			return err
		}
		job := distro.Job{Version: h.Version, First: h.Action == plan.Upgrade && !led}
		led = led || job.First
		return r.done(subjectOf(h), r.roll(ctx, h, m, job))
	})
}

func (r *Run) rollWorkers(ctx context.Context) error {
	return r.eachHost(ctx, r.rolling(), r.disrupted().Where(isWorker), func(h *plan.Host, m *machine) error {
		return r.done(subjectOf(h), r.roll(ctx, h, m, distro.Job{Version: h.Version}))
	})
}

// roll drains only for an upgrade: pods run on through a restart. A Node whose host fails to come back stays cordoned.
func (r *Run) roll(ctx context.Context, h *plan.Host, m *machine, job distro.Job) (err error) {
	if h.Action == plan.Upgrade {
		if err := m.Hook(ctx, "upgrade.before", h.Hooks.Upgrade.Before); err != nil {
			return err
		}
		if err := r.drain(ctx, h); err != nil {
			return err
		}
	}
	if h.Action != plan.Uncordon {
		if m.started, err = m.Restart(ctx, job); err != nil {
			return err
		}
	}
	if err := r.awaitReturn(ctx, h, m); err != nil {
		return err
	}
	if err := m.FinishRestart(ctx); err != nil {
		return err
	}
	if err := r.restore(ctx, h); err != nil || h.Action != plan.Upgrade {
		return err
	}
	return m.Hook(ctx, "upgrade.after", h.Hooks.Upgrade.After)
}

// drain leaves the Node as it was if it can't be emptied. It passes over a Node
// with no kubelet at work to end its pods.
func (r *Run) drain(ctx context.Context, h *plan.Host) error {
	if !h.Evictable() {
		return nil
	}
	options := r.cluster.Options
	node, err := r.API.Node(ctx, h.NodeName)
	if err != nil || !plan.Ready(node) {
		return err
	}
	var taint *plan.Change
	if evict := options.EvictTaint; evict.Enabled && (isWorker(h) || evict.ControllerWorkers) {
		key, value, err := config.ParseTaint(evict.Taint + ":" + evict.Effect)
		if err != nil {
			return err
		}
		taint = &plan.Change{Key: key, Op: plan.Add, New: value}
	}
	if _, err := r.API.Cordon(ctx, node, h.Drains, taint); err != nil || !h.Drains {
		return err
	}
	if err := r.API.Drain(ctx, h.NodeName, options.Drain); err != nil {
		return errors.Join(err, r.restore(ctx, h))
	}
	return nil
}

func (r *Run) restore(ctx context.Context, h *plan.Host) (err error) {
	var node *corev1.Node
	if h.Node == nil {
		return nil
	}
	if node, err = r.API.Node(ctx, h.NodeName); err == nil {
		_, err = r.API.Uncordon(ctx, node)
	}
	return err
}
