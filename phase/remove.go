package phase

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// removeLost comes before any join, because etcd takes no new member while an old one is missing.
func (r *Run) removeLost(ctx context.Context) error {
	return r.eachHost(ctx, oneByOne(), r.Plan.Taking(plan.Remove).Where((*plan.Host).Lost), r.remover(ctx))
}

func (r *Run) removeWorkers(ctx context.Context) error {
	hosts := r.Plan.Taking(plan.Remove).Where(func(h *plan.Host) bool { return isWorker(h) && !h.Lost() })
	return r.eachHost(ctx, r.rolling(), hosts, r.remover(ctx))
}

func (r *Run) removeControllers(ctx context.Context) error {
	hosts := r.Plan.Taking(plan.Remove).Where(func(h *plan.Host) bool { return isController(h) && !h.Lost() })
	if len(hosts) == 0 {
		return nil
	}
	// The plan counted on the new controllers.
	if err := r.stopIfAnyFailed(r.Plan.Taking(plan.Join).Where(isController)); err != nil {
		return err
	}
	return r.eachHost(ctx, oneByOne(), hosts, r.remover(ctx))
}

func (r *Run) remover(ctx context.Context) func(*plan.Host, *machine) error {
	return func(h *plan.Host, m *machine) error {
		if h.Lost() {
			if err := r.leaveEtcd(ctx, h); err != nil {
				return err
			}
			return r.done(subjectOf(h), r.deleteNode(ctx, h))
		}
		if err := m.Hook(ctx, "reset.before", h.Hooks.Reset.Before); err != nil {
			return err
		}
		if err := r.drain(ctx, h); err != nil {
			return err
		}
		if err := r.leaveEtcd(ctx, h); err != nil {
			return errors.Join(err, r.restore(ctx, h))
		}
		// A kubelet that is still running could register again, so the Node goes last.
		if err := m.Wipe(ctx); err != nil {
			return err
		}
		if err := r.deleteNode(ctx, h); err != nil {
			return err
		}
		return r.done(subjectOf(h), m.Hook(ctx, "reset.after", h.Hooks.Reset.After))
	}
}

func (r *Run) deleteNode(ctx context.Context, h *plan.Host) error {
	if h.Node == nil {
		return nil
	}
	return r.API.DeleteNode(ctx, h.Node)
}

// leaveEtcd takes a controller out through another one, and returns once etcd no longer lists it.
func (r *Run) leaveEtcd(ctx context.Context, h *plan.Host) error {
	if !isController(h) {
		return nil
	}
	others := slices.DeleteFunc(r.members(), func(m *config.Host) bool { return m == h.Host })
	etcd := r.fleet.Etcd(ctx, others)
	member, found := etcd.MemberOf(h.Host, h.Facts)
	if err := etcd.Err; err != nil {
		return err
	}
	if found {
		if err := etcd.CanLose(member); err != nil {
			return err
		}
	}
	r.routes.drop(r.machine(h.Host))
	// etcd refuses changes for a few seconds after any member has come or gone.
	return r.poll(ctx, func() error {
		etcd := r.fleet.Etcd(ctx, others)
		if _, listed := etcd.MemberOf(h.Host, h.Facts); !listed {
			return etcd.Err
		}
		healthy := slices.IndexFunc(others, func(m *config.Host) bool {
			own, _ := etcd.MemberOf(m, r.observed.Hosts[m])
			return own.Healthy
		})
		return errors.Join(fmt.Errorf("etcd still lists %s", member.Address), r.fleet.Host(others[max(healthy, 0)]).RemoveEtcdMember(ctx, member))
	})
}

func (r *Run) wipeWorkers(ctx context.Context) error {
	workers := r.Plan.Taking(plan.Wipe).Where(isWorker)
	return errors.Join(r.wipe(ctx, workers), r.stopIfAnyFailed(workers))
}

func (r *Run) wipeControllers(ctx context.Context) error {
	return r.wipe(ctx, r.Plan.Taking(plan.Wipe).Where(isController))
}

func (r *Run) wipe(ctx context.Context, hosts plan.Hosts) error {
	return r.eachHost(ctx, r.together(), hosts, func(h *plan.Host, m *machine) error {
		if err := m.Hook(ctx, "reset.before", h.Hooks.Reset.Before); err != nil {
			return err
		}
		if err := m.Wipe(ctx); err != nil {
			return err
		}
		return r.done(subjectOf(h), m.Hook(ctx, "reset.after", h.Hooks.Reset.After))
	})
}
