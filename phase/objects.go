package phase

import (
	"cmp"
	"context"

	"github.com/nodectl/nodectl/internal/plan"
)

// maxPatches bounds requests where the file sets no limit. More only queue in the server.
const maxPatches = 128

func (r *run) patchNodes(ctx context.Context) error {
	subject := func(n *plan.Node) string { return plan.NodeSubject(n.Name) }
	r.fail(each(ctx, r.batch(cmp.Or(r.Concurrency, maxPatches), goOn), r.plan.Changed(), subject, func(n *plan.Node) error {
		_, err := r.cluster.API().Converge(ctx, n)
		return r.finish(subject(n), err)
	})...)
	return nil
}

// verify reads the Nodes again, if the run has started any kubelet.
func (r *run) verify(ctx context.Context) error {
	started := r.plan.Started().Where(func(h *plan.Host) bool { return r.hosts[h].done() })
	if len(started) == 0 {
		return nil
	}
	nodes, err := r.cluster.API().Nodes(ctx)
	if err == nil {
		r.fail(r.plan.Verify(started, nodes)...)
	}
	return err
}
