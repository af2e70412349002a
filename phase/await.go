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

var errNoHeartbeat = errors.New("the kubelet hasn't reported since it was started")

func (r *run) awaitAPI(ctx context.Context) error {
	ctx, cancel := r.withTimeout(ctx)
	defer cancel()
	return r.cluster.API().AwaitReady(ctx)
}

// awaitReturn waits until a host that was disrupted does all its work again.
// --no-wait doesn't skip it, since the next host is disrupted as soon as it returns.
func (r *run) awaitReturn(ctx context.Context, h *plan.Host) error {
	// A plain restart or a renewal has seen each part healthy already. The kubelet's own probes would take ten seconds more.
	plain := (plan.Has[plan.Restart](h) && !h.Facts.Down || plan.Has[plan.Renew](h)) && !plan.Has[plan.Upgrade](h)
	if host := r.host(h); h.Role.IsController() && h.Facts.Controller && !plain {
		back := host.Settled
		if r.hosts[h].bootID != "" {
			back = host.Serves
		}
		if err := r.poll(ctx, func() error { return r.showing(h, "its control plane", back(ctx)) }); err != nil {
			return fmt.Errorf("%w\n%s", err, host.Log(ctx))
		}
	}
	r.waiting(h, "the API")
	if err := r.awaitAPI(ctx); err != nil || h.Facts.Nodeless {
		return err
	}
	return r.awaitReady(ctx, h)
}

// awaitReady waits until the Node is Ready at its new version. It doesn't wait for a network plugin that nothing is going to install.
func (r *run) awaitReady(ctx context.Context, h *plan.Host) error {
	wanted, _, _ := strings.Cut(h.Version, "+")
	_, err := r.awaitNode(ctx, h, func(node *corev1.Node) error {
		running, _, _ := strings.Cut(node.Status.NodeInfo.KubeletVersion, "+")
		ready := plan.ReadyCondition(node)
		switch {
		case r.hosts[h].bootID != "" && node.Status.NodeInfo.BootID != r.hosts[h].bootID:
			return errNoHeartbeat
		case plan.Has[plan.Upgrade](h) && !r.hosts[h].undone && running != wanted:
			return fmt.Errorf("it still reports %s", running)
		case ready.Status == corev1.ConditionTrue:
			return nil
		case strings.Contains(ready.Message, "NetworkPluginNotReady") && !h.NeedsNetwork():
			if coming, err := r.cluster.API().HasCNI(ctx); err == nil && !coming {
				r.notice(plan.NodeSubject(node.Name), "is not Ready, because the cluster has no CNI plugin yet: add one to spec.manifests")
				return nil
			}
		}
		return fmt.Errorf("it is not Ready: %s", ready.Message)
	})
	return err
}

// awaitNode waits for a report that passes a check, from the kubelet that the run started and not from the one before it.
func (r *run) awaitNode(ctx context.Context, h *plan.Host, check func(*corev1.Node) error) (*corev1.Node, error) {
	waiting, cancel := r.withTimeout(ctx)
	defer cancel()
	r.waiting(h, "its kubelet to report")
	node, err := r.cluster.API().AwaitNode(waiting, h.NodeName, func(node *corev1.Node) error {
		if err := r.heardSince(waiting, node, r.hosts[h].started); err != nil {
			return err
		}
		return r.showing(h, "its Node", check(node))
	})
	if err != nil && ctx.Err() == nil {
		if h.Facts.Known() {
			err = fmt.Errorf("%w\n%s", err, r.host(h).Log(ctx))
		}
		return nil, fmt.Errorf("waiting for Node %s: %w", h.NodeName, err)
	}
	return node, err
}

func (r *run) heardSince(ctx context.Context, node *corev1.Node, start time.Time) error {
	switch heartbeat := plan.ReadyCondition(node).LastHeartbeatTime.Time; {
	case !heartbeat.Before(start):
		return nil
	case heartbeat.Before(start.Truncate(time.Second)):
		return errNoHeartbeat
	}
	// A heartbeat counts whole seconds, so this one may be the old kubelet's last. The Lease counts microseconds.
	for backoff := await.Quick(); ; {
		renewed, err := r.cluster.API().LeaseRenewed(ctx, node.Name)
		if err == nil && renewed.After(start) {
			return nil
		}
		if backoff.Pause(ctx) != nil {
			return errors.Join(errNoHeartbeat, err)
		}
	}
}

// withTimeout bounds one wait.
func (r *run) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, r.WaitTimeout, fmt.Errorf("gave up after %s", r.WaitTimeout))
}

// poll tries until it succeeds. It is for things that offer no watch.
func (r *run) poll(ctx context.Context, try func() error) error {
	ctx, cancel := r.withTimeout(ctx)
	defer cancel()
	return await.Success(ctx, try)
}
