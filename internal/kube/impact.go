package kube

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/nodectl/nodectl/internal/plan"
)

// fewNodes is the most Nodes for which listing each Node's pods is cheaper than listing all pods.
const fewNodes = 20

// Impact works out what the changes do to pods. It reads only the objects that it needs.
func (c *Client) Impact(ctx context.Context, changed []*plan.Node, all []*corev1.Node) plan.Impact {
	assessor := plan.NewAssessor(changed, all)
	var setsErr error
	if assessor.NeedsDaemonSets() {
		setsErr = c.eachDaemonSet(ctx, assessor.DaemonSet)
	}
	podsErr := c.eachPodOn(ctx, assessor.Nodes(), assessor.Pod)
	impact := assessor.Impact(errors.Join(setsErr, podsErr))
	impact.Forbidden = (setsErr == nil || Forbidden(setsErr)) && (podsErr == nil || Forbidden(podsErr))
	return impact
}

// AssessDrains adds to a plan what its drains do to pods, and refuses it if one of them would fail.
func (c *Client) AssessDrains(ctx context.Context, p *plan.Plan) {
	assessor := plan.NewDrainAssessor(p)
	budgetsErr := c.each(ctx, c.api.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List, metav1.ListOptions{}, func() {}, assessor.Budget)
	assessor.Finish(errors.Join(budgetsErr, c.eachPodOn(ctx, p.Drained(), assessor.Pod)))
}

// eachPodOn visits the pods of these Nodes, one at a time. It may visit others too, and a pod twice.
func (c *Client) eachPodOn(ctx context.Context, nodes []string, visit func(*corev1.Pod)) error {
	var selectors []string
	for _, name := range nodes {
		selectors = append(selectors, fields.OneTermEqualSelector("spec.nodeName", name).String())
	}
	if len(selectors) > fewNodes {
		selectors = []string{""}
	}
	var lists errgroup.Group
	var visiting sync.Mutex
	for _, selector := range selectors {
		lists.Go(func() error {
			return c.each(ctx, c.api.CoreV1().Pods(metav1.NamespaceAll).List, metav1.ListOptions{FieldSelector: selector}, func() {}, func(pod *corev1.Pod) {
				visiting.Lock()
				defer visiting.Unlock()
				visit(pod)
			})
		})
	}
	return lists.Wait()
}

// Forbidden reports whether RBAC refused a request.
func Forbidden(err error) bool { return apierrors.IsForbidden(err) }
