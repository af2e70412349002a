package phase

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/plan"
)

func (r *Run) awaitAPI(ctx context.Context) error {
	ctx, cancel := r.patiently(ctx)
	defer cancel()
	return r.API.AwaitReady(ctx)
}

// awaitReturn waits until a host that was restarted does all its work again.
func (r *Run) awaitReturn(ctx context.Context, h *plan.Host, m *machine) error {
	if isController(h) {
		if err := r.poll(ctx, func() error { return m.Settled(ctx) }); err != nil {
			return fmt.Errorf("%w\n%s", err, m.Log(ctx))
		}
	}
	if err := r.awaitAPI(ctx); err != nil {
		return err
	}
	return r.awaitReady(ctx, h, m)
}

// awaitNode waits for word from the kubelet that the run started, and not from the one before it, that passes a check.
func (r *Run) awaitNode(ctx context.Context, h *plan.Host, m *machine, check func(*corev1.Node) error) (*corev1.Node, error) {
	waiting, cancel := r.patiently(ctx)
	defer cancel()
	node, err := r.API.AwaitNode(waiting, h.NodeName, func(node *corev1.Node) error {
		if err := r.heardSince(waiting, node, m.started); err != nil {
			return err
		}
		return check(node)
	})
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("waiting for Node %s: %w\n%s", h.NodeName, err, m.Log(ctx))
	}
	return node, err
}

var errSilent = errors.New("the kubelet hasn't reported since it was started")

func (r *Run) heardSince(ctx context.Context, node *corev1.Node, start time.Time) error {
	switch heartbeat := plan.ReadyCondition(node).LastHeartbeatTime.Time; {
	case !heartbeat.Before(start):
		return nil
	case heartbeat.Before(start.Truncate(time.Second)):
		return errSilent
	}
	// A heartbeat counts whole seconds, so this one may be the old kubelet's last. The Lease counts microseconds.
	for backoff := await.Quick(); ; {
		renewed, err := r.API.LeaseRenewed(ctx, node.Name)
		if err == nil && renewed.After(start) {
			return nil
		}
		if backoff.Pause(ctx) != nil {
			return errors.Join(errSilent, err)
		}
	}
}

// awaitReady doesn't wait for a network plugin that nothing is going to install.
func (r *Run) awaitReady(ctx context.Context, h *plan.Host, m *machine) error {
	if h.Facts.Nodeless || !r.cluster.Options.Wait.Enabled {
		return nil
	}
	_, err := r.awaitNode(ctx, h, m, func(node *corev1.Node) error {
		version, _, _ := strings.Cut(h.Version, "+")
		running, _, _ := strings.Cut(node.Status.NodeInfo.KubeletVersion, "+")
		ready := plan.ReadyCondition(node)
		switch {
		case h.Action == plan.Upgrade && running != version:
			return fmt.Errorf("it still reports %s", running)
		case ready.Status == corev1.ConditionTrue:
			return nil
		case strings.Contains(ready.Message, "NetworkPluginNotReady"):
			if coming, err := r.API.HasCNI(ctx); err == nil && !coming {
				r.notice(plan.NodeSubject(node.Name), "is not Ready, because the cluster has no CNI plugin yet: add one to spec.manifests")
				return nil
			}
		}
		return fmt.Errorf("it is not Ready: %s", ready.Message)
	})
	return err
}

// patiently bounds one wait.
func (r *Run) patiently(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, r.options.Patience, fmt.Errorf("gave up after %s", r.options.Patience))
}

// poll is for things that offer no watch.
func (r *Run) poll(ctx context.Context, try func() error) error {
	ctx, cancel := r.patiently(ctx)
	defer cancel()
	return await.Success(ctx, try)
}
