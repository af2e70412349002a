package phase

import (
	"context"
	"errors"

	"github.com/nodectl/nodectl/internal/plan"
)

// maxPatches bounds requests where the file sets no limit. More only queue in the server.
const maxPatches = 128

// writeFlags comes before the patches, so that no kubelet start in between can undo one.
func (r *Run) writeFlags(ctx context.Context) error {
	hosts := r.Plan.Hosts.Where(func(h *plan.Host) bool { return len(h.Flags) > 0 && !h.Action.Installs() })
	return r.eachHost(ctx, r.together(), hosts, func(h *plan.Host, m *machine) error {
		err := m.EditFlags(ctx, h.Flags)
		if err != nil || h.Action == plan.Keep && len(h.Uploads) == 0 {
			return r.done(subjectOf(h), err)
		}
		return nil
	})
}

func (r *Run) patchNodes(ctx context.Context) error {
	pace := r.together()
	if pace.window == 0 {
		pace.window = maxPatches
	}
	subject := func(n *plan.Node) string { return plan.NodeSubject(n.Name) }
	return each(ctx, r, pace, r.Plan.Changed(), subject, func(n *plan.Node) error {
		_, err := r.API.Converge(ctx, n)
		return r.done(subject(n), err)
	})
}

// applyManifests keeps the file's order, in which namespaces and definitions come before their users.
func (r *Run) applyManifests(ctx context.Context) error {
	if len(r.Plan.Manifests) == 0 {
		return nil
	}
	client, err := r.API.Manifests()
	if err != nil {
		return err
	}
	return each(ctx, r, pace{window: 1}, r.Plan.Manifests, plan.ManifestSubject, func(m plan.Manifest) error {
		return r.done(plan.ManifestSubject(m), client.Apply(ctx, m.Manifest))
	})
}

// verify looks again at the Nodes whose kubelets the run has started. The others were checked in the replies to their patches.
func (r *Run) verify(ctx context.Context) error {
	started := r.Plan.Taking(plan.Init, plan.Join, plan.Admit, plan.Upgrade, plan.Restart).Where(func(h *plan.Host) bool {
		return !h.Facts.Nodeless && !r.hasFailed(subjectOf(h))
	})
	if len(started) == 0 {
		return nil
	}
	nodes, err := r.API.Nodes(ctx)
	if err != nil {
		return err
	}
	index, planner := plan.NewIndex(nodes), plan.Planner{Cluster: r.cluster}
	for _, host := range started {
		node, err := index.Find(host.Host, host.Facts)
		if err == nil {
			var n *plan.Node
			if n, err = planner.Node(node, host.Host); err == nil && len(n.Changes) > 0 {
				err = errors.New("something undid " + plan.Keys(n.Changes) + " on its Node during the run")
			}
		}
		if err != nil {
			r.fail(subjectOf(host), err)
		}
	}
	// The plan gave groups the benefit of the doubt while Nodes were yet to join.
	if len(r.options.Limit) == 0 && len(r.Plan.Taking(plan.Init, plan.Join, plan.Admit)) > 0 {
		for _, group := range r.cluster.Groups {
			if err := plan.CheckGroup(group, nodes); err != nil {
				r.fail(plan.GroupSubject(group), err)
			}
		}
	}
	return nil
}
