package kube

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

// Cordon cordons a Node, taints it, or both. The same patch notes which of those
// were nodectl's doing, so that any later run can lift them and nothing else.
func (c *Client) Cordon(ctx context.Context, node *corev1.Node, cordon bool, taint *plan.Change) (*corev1.Node, error) {
	return c.Edit(ctx, node, func(node *corev1.Node) (*corev1.Node, error) {
		noted := strings.Fields(node.Annotations[plan.DisruptionKey])
		words, after := noted, plan.With(node)
		if taint != nil {
			if _, present := plan.Value(node, taint.Key); !present {
				words, after = append(words, taint.String()), plan.With(node, *taint)
			}
		}
		if cordon && !node.Spec.Unschedulable {
			words, after.Spec.Unschedulable = append(words, plan.CordonWord), true
		}
		if len(words) == len(noted) {
			return nil, nil
		}
		after.Annotations[plan.DisruptionKey] = strings.Join(words, " ")
		return after, nil
	})
}

// Uncordon lifts what Cordon did.
func (c *Client) Uncordon(ctx context.Context, node *corev1.Node) (*corev1.Node, error) {
	return c.Edit(ctx, node, func(node *corev1.Node) (*corev1.Node, error) { return plan.Lift(node, plan.DisruptionKey), nil })
}
