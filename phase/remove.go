package phase

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nodectl/nodectl/internal/plan"
)

func (r *run) clear(ctx context.Context, h *plan.Host, task plan.Clear) error {
	if err := r.leaveEtcd(ctx, h, task.Member); err != nil || !task.Wipe {
		return err
	}
	return r.host(h).Wipe(ctx)
}

// requireJoined allows a new host only the steps that come after the removals.
func (r *run) requireJoined(hosts plan.Hosts) error {
	unfinished := func(h *plan.Host) bool {
		return slices.ContainsFunc(r.hosts[h].remaining, func(s plan.Step) bool { return !s.Routine && s.Phase < plan.RemoveWorkers })
	}
	if missing := hosts.Where(unfinished); len(missing) > 0 {
		return fmt.Errorf("it was not removed, because %s didn't join", missing)
	}
	return nil
}

func (r *run) remove(ctx context.Context, h *plan.Host, task plan.Remove) error {
	r.cluster.DropController(h.Host)
	if err := r.leaveEtcd(ctx, h, task.Member); err != nil {
		return errors.Join(err, r.uncordon(ctx, h))
	}
	r.hosts[h].serves = false
	if !h.Lost() {
		if err := r.host(h).Wipe(ctx); err != nil {
			return err
		}
	}
	if h.Node == nil {
		return nil
	}
	// A kubelet that is still running could register again, so the Node goes last.
	return r.cluster.API().DeleteNode(ctx, h.Node)
}

// leaveEtcd removes the host's member through another controller, and returns once etcd no longer lists it.
func (r *run) leaveEtcd(ctx context.Context, h *plan.Host, member *plan.EtcdMember) error {
	if member == nil {
		return nil
	}
	others := r.controllers().Where(func(other *plan.Host) bool { return other != h })
	// etcd refuses changes for a few seconds after any member has come or gone.
	return r.poll(ctx, func() error {
		etcd := r.etcd(ctx, others)
		if !etcd.Lists(*member) {
			return etcd.Err
		}
		healthy := others.Where(etcd.HealthyOn)
		if err := etcd.CanLose(*member); err != nil || len(healthy) == 0 {
			return errors.Join(errors.New("no healthy controller can remove the etcd member"), err)
		}
		return errors.Join(fmt.Errorf("etcd still lists %s", member), r.host(healthy[0]).RemoveEtcdMember(ctx, *member))
	})
}
