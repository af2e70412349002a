package phase

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

func (r *run) endMaintenance(ctx context.Context, h *plan.Host) error {
	if err := r.awaitReady(ctx, h); err != nil {
		return err
	}
	return r.editNode(ctx, h, func(node *corev1.Node) (*corev1.Node, error) { return plan.Lift(node, plan.MaintenanceKey), nil })
}

// editNode changes the host's Node as it is now.
func (r *run) editNode(ctx context.Context, h *plan.Host, change func(*corev1.Node) (*corev1.Node, error)) error {
	node, err := r.cluster.API().Node(ctx, h.NodeName)
	if err == nil {
		_, err = r.cluster.API().Edit(ctx, node, change)
	}
	return err
}
