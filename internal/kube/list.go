package kube

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
)

const (
	pageSize  = 500
	listTries = 3
)

// each visits a list page by page, so that a whole list is never in memory.
// If the list expires before its end, it calls restart and starts again.
func (c *Client) each[T, L runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error),
	options metav1.ListOptions, restart func(), visit func(T),
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (page runtime.Object, err error) {
		err = c.do(ctx, func(ctx context.Context) error {
			page, err = list(ctx, options)
			return err
		})
		return page, err
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	for try := 1; ; try++ {
		err := pages.EachListItem(ctx, options, func(item runtime.Object) error {
			visit(item.(T)) //nolint:forcetypeassert // A typed list holds its own kind.
			return nil
		})
		if !apierrors.IsResourceExpired(err) || try == listTries {
			return err
		}
		restart()
	}
}

// Nodes lists every Node, without the parts that nodectl never reads.
func (c *Client) Nodes(ctx context.Context) ([]*corev1.Node, error) {
	var nodes []*corev1.Node
	err := c.each(ctx, c.api.CoreV1().Nodes().List, metav1.ListOptions{},
		func() { nodes = nil },
		func(node *corev1.Node) { nodes = append(nodes, slim(node)) })
	if err != nil {
		return nil, fmt.Errorf("listing Nodes: %w", err)
	}
	return nodes, nil
}

// Node reads one whole Node.
func (c *Client) Node(ctx context.Context, name string) (node *corev1.Node, err error) {
	err = c.do(ctx, func(ctx context.Context) error {
		node, err = c.api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		return err
	})
	return node, err
}

// slim returns a copy without the image list and managed fields, which are most of a Node.
func slim(node *corev1.Node) *corev1.Node {
	kept := &corev1.Node{ObjectMeta: node.ObjectMeta, Spec: node.Spec}
	kept.ManagedFields = nil
	kept.Status.Addresses, kept.Status.NodeInfo = node.Status.Addresses, node.Status.NodeInfo
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			kept.Status.Conditions = []corev1.NodeCondition{condition}
		}
	}
	return kept
}

// eachDaemonSet visits every DaemonSet. It may visit one twice.
func (c *Client) eachDaemonSet(ctx context.Context, visit func(*appsv1.DaemonSet)) error {
	return c.each(ctx, c.api.AppsV1().DaemonSets(metav1.NamespaceAll).List, metav1.ListOptions{}, func() {}, visit)
}
