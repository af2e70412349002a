package phase

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

func (r *run) initialise(ctx context.Context, h *plan.Host, task plan.Init) error {
	if err := r.install(ctx, h, distro.Job{Restore: task.Backup != nil}); err != nil {
		return err
	}
	return r.awaitAPI(ctx)
}

func (r *run) join(ctx context.Context, h *plan.Host) error {
	if err := r.gateOldNode(ctx, h); err != nil {
		return err
	}
	token, err := r.joinToken(ctx, h.Role.IsController())
	if err != nil {
		return err
	}
	return r.install(ctx, h, distro.Job{Token: token})
}

// install starts the host. Its Node registers behind the gate.
func (r *run) install(ctx context.Context, h *plan.Host, job distro.Job) (err error) {
	job.Version, job.SetAside = h.Version, h.SetAside
	if !h.Facts.Nodeless {
		job.Flags = plan.Edited(nil, h.Flags)
		job.Flags[plan.Gate()] = ""
	}
	if r.hosts[h].started, err = r.host(h).Install(ctx, job); err != nil || !h.Role.IsController() {
		return err
	}
	r.hosts[h].serves = true
	return r.cluster.AddController(h.Host)
}

// gateOldNode puts an old Node of the host's name behind the gate, which the kubelet does only for a new Node.
// One that is still Ready is deleted, because its name would be refused.
func (r *run) gateOldNode(ctx context.Context, h *plan.Host) (err error) {
	if h.ReplacesNode() {
		return r.cluster.API().DeleteNode(ctx, h.Node)
	}
	if h.Node != nil {
		_, err = r.cluster.API().Edit(ctx, h.Node, func(node *corev1.Node) (*corev1.Node, error) {
			return plan.With(node, plan.Change{Key: plan.Gate(), Op: plan.Add}), nil
		})
	}
	return err
}

// admit lifts the gate in the patch that sets the Node's keys, and then takes it out of the host's flags.
func (r *run) admit(ctx context.Context, h *plan.Host, planner plan.Planner) error {
	host, api := r.host(h), r.cluster.API()
	if h.Facts.Nodeless {
		return host.EditFlags(ctx, nil)
	}
	node, err := r.awaitNode(ctx, h, func(*corev1.Node) error { return nil })
	if err == nil {
		node, err = api.Uncordon(ctx, node)
	}
	if err != nil {
		return err
	}
	n, err := planner.Node(node, h.Host)
	if err != nil {
		return err
	}
	if _, err := api.Converge(ctx, n); err != nil {
		return err
	}
	return host.EditFlags(ctx, plan.AdmissionFlags(host.Flags(), n))
}
