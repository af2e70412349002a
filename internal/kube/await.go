package kube

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/nodectl/nodectl/internal/await"
)

// AwaitNode watches a Node until check returns nil. When ctx ends, the error includes the last one from check.
//
// It doesn't use an informer, because its back-off would notice an API server's restart many seconds late.
func (c *Client) AwaitNode(ctx context.Context, name string, check func(*corev1.Node) error) (*corev1.Node, error) {
	unmet := errors.New("the Node hasn't registered")
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}
	for backoff := await.Quick(); ; {
		watcher, err := c.api.CoreV1().Nodes().Watch(ctx, options)
		if err == nil {
			for event := range watcher.ResultChan() {
				node, isNode := event.Object.(*corev1.Node)
				if !isNode || event.Type == watch.Deleted {
					continue
				}
				if unmet = check(node); unmet == nil {
					watcher.Stop()
					return slim(node), nil
				}
			}
		} else if ctx.Err() == nil {
			unmet = err
		}
		if stop := backoff.Pause(ctx); stop != nil {
			return nil, errors.Join(stop, unmet)
		}
	}
}

// LeaseRenewed returns when a Node's kubelet last renewed its Lease, by its host's clock.
func (c *Client) LeaseRenewed(ctx context.Context, node string) (time.Time, error) {
	lease, err := c.api.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node, metav1.GetOptions{})
	if err != nil || lease.Spec.RenewTime == nil {
		return time.Time{}, err
	}
	return lease.Spec.RenewTime.Time, nil
}

// AwaitReady returns once the API server says that it is ready.
func (c *Client) AwaitReady(ctx context.Context) error {
	err := await.Success(ctx, func() error {
		return c.api.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err == nil {
		c.health.succeeded()
	}
	return err
}
