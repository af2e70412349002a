package phase

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

func (r *Run) initialise(ctx context.Context) error {
	return r.eachHost(ctx, oneByOne(), r.Plan.Taking(plan.Init), func(h *plan.Host, m *machine) error {
		if err := r.install(ctx, h, m, distro.Job{Backup: r.options.Backup}, nil); err != nil {
			return err
		}
		usable, err := r.connectThrough(m)
		if !usable {
			return errors.Join(errors.New("the new controller gave no credentials"), err)
		}
		return r.awaitAPI(ctx)
	})
}

// joinControllers goes one at a time, because etcd takes one new member at a time. After a failure the workers still join.
func (r *Run) joinControllers(ctx context.Context) error {
	invitations := &invitations{run: r, asController: true}
	defer invitations.revoke(ctx)
	_ = r.eachHost(ctx, oneByOne(), r.Plan.Taking(plan.Join).Where(isController), func(h *plan.Host, m *machine) error {
		if h.Facts.State == plan.Empty || h.Facts.WipesFirst {
			if err := r.poll(ctx, func() error { return r.fleet.Etcd(ctx, r.members()).Healthy() }); err != nil {
				return err
			}
		}
		return r.install(ctx, h, m, distro.Job{}, invitations)
	})
	return nil
}

// joinNodes installs the workers, and gives each new Node its keys as soon as it registers, the controllers' too.
func (r *Run) joinNodes(ctx context.Context) error {
	invitations := &invitations{run: r}
	defer invitations.revoke(ctx)
	return r.eachHost(ctx, r.together(), r.newcomers(), func(h *plan.Host, m *machine) error {
		if h.Action == plan.Join && isWorker(h) {
			if err := r.install(ctx, h, m, distro.Job{}, invitations); err != nil {
				return err
			}
		}
		return r.admit(ctx, h, m)
	})
}

// newcomers leaves out the controllers whose turn never came.
func (r *Run) newcomers() plan.Hosts {
	return r.Plan.Taking(plan.Init, plan.Join, plan.Admit).Where(func(h *plan.Host) bool {
		return isWorker(h) || h.Facts.State == plan.Member || r.machine(h.Host).installed
	})
}

// install starts the host behind the gate. With no invitations it starts a cluster.
func (r *Run) install(ctx context.Context, h *plan.Host, m *machine, job distro.Job, invitations *invitations) (err error) {
	if err := m.Hook(ctx, "install.before", h.Hooks.Install.Before); err != nil {
		return err
	}
	job.Version = h.Version
	if !h.Facts.Nodeless {
		job.Flags = plan.Edited(nil, h.Flags)
		job.Flags[plan.Gate()] = ""
	}
	if h.Node != nil {
		if err := r.gateStaleNode(ctx, h.Node); err != nil {
			return err
		}
	}
	if invitations != nil {
		if job.Token, err = invitations.current(ctx); err != nil {
			return err
		}
	}
	if m.started, err = m.Install(ctx, job); err != nil {
		return err
	}
	m.installed = true
	r.addRoute(m)
	return nil
}

// gateStaleNode does for an old Node what the kubelet does only for a new one.
// One that is still Ready would make kubeadm refuse the name.
func (r *Run) gateStaleNode(ctx context.Context, node *corev1.Node) error {
	if plan.Ready(node) {
		return r.API.DeleteNode(ctx, node)
	}
	_, err := r.API.Edit(ctx, node, func(node *corev1.Node) (*corev1.Node, error) {
		return plan.With(node, plan.Change{Key: plan.Gate(), Op: plan.Add}), nil
	})
	return err
}

// admit lifts the gate in the patch that sets the Node's keys, and then takes it out of the host's flags.
func (r *Run) admit(ctx context.Context, h *plan.Host, m *machine) error {
	if h.Facts.Nodeless {
		return m.EditFlags(ctx, nil)
	}
	node, err := r.awaitNode(ctx, h, m, func(*corev1.Node) error { return nil })
	if err == nil {
		node, err = r.API.Uncordon(ctx, node)
	}
	if err != nil {
		return err
	}
	planner := plan.NewPlanner(r.cluster, r.options.Options)
	planner.Admit = true
	n, err := planner.Node(node, h.Host)
	if err != nil {
		return err
	}
	if _, err := r.API.Converge(ctx, n); err != nil {
		return err
	}
	return m.EditFlags(ctx, plan.FlagChanges(m.Flags(), n))
}

func (r *Run) awaitNewNodes(ctx context.Context) error {
	return r.eachHost(ctx, r.together(), r.newcomers(), func(h *plan.Host, m *machine) error {
		if err := r.awaitReady(ctx, h, m); err != nil {
			return err
		}
		return r.done(subjectOf(h), m.Hook(ctx, "install.after", h.Hooks.Install.After))
	})
}
