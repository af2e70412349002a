package phase_test

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/plan"
)

// simAPI is the world's API server.
type simAPI struct{ *world }

func (a simAPI) Nodes(context.Context) ([]*corev1.Node, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.allNodes(), nil
}

func (a simAPI) Node(_ context.Context, name string) (*corev1.Node, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.nodes[name] == nil {
		return nil, errors.New("no Node " + name)
	}
	return a.node(name), nil
}

func (a simAPI) edit(ctx context.Context, verb, name string, change func(*corev1.Node) (*corev1.Node, error)) (*corev1.Node, error) {
	node, err := a.Node(ctx, name)
	if err != nil {
		return nil, err
	}
	after, err := change(node)
	if after == nil || err != nil {
		return node, err
	}
	return after, a.change(ctx, verb+" "+name, func() { a.nodes[name] = after }, nil)
}

func (a simAPI) Edit(ctx context.Context, node *corev1.Node, change func(*corev1.Node) (*corev1.Node, error)) (*corev1.Node, error) {
	return a.edit(ctx, "patch", node.Name, change)
}

func (a simAPI) Converge(ctx context.Context, n *plan.Node) (*corev1.Node, error) {
	return a.Edit(ctx, n.Node, func(node *corev1.Node) (*corev1.Node, error) {
		current, err := n.Replan(node)
		return current.After, err
	})
}

func (a simAPI) DeleteNode(ctx context.Context, node *corev1.Node) error {
	return a.change(ctx, "delete "+node.Name, func() { delete(a.nodes, node.Name) }, nil)
}

func (a simAPI) Cordon(ctx context.Context, node *corev1.Node, cordon bool, taint *plan.Change) (*corev1.Node, error) {
	verb, changes := "cordon", []plan.Change{}
	if !cordon {
		verb = "mark"
	}
	if taint != nil {
		verb, changes = verb+"+"+taint.With(taint.New), append(changes, *taint)
	}
	return a.edit(ctx, verb, node.Name, func(node *corev1.Node) (*corev1.Node, error) {
		after := plan.With(node, changes...)
		if cordon && !node.Spec.Unschedulable {
			after.Spec.Unschedulable, after.Annotations[plan.DisruptionKey] = true, plan.CordonWord
		}
		if taint != nil {
			after.Annotations[plan.DisruptionKey] += " " + taint.String()
		}
		return after, nil
	})
}

func (a simAPI) Uncordon(ctx context.Context, node *corev1.Node) (*corev1.Node, error) {
	return a.edit(ctx, "uncordon", node.Name, func(node *corev1.Node) (*corev1.Node, error) { return plan.Lift(node, plan.DisruptionKey), nil })
}

// Drain takes time, so that the workers in one window overlap.
func (a simAPI) Drain(ctx context.Context, name string, _ config.Drain, _ func([]string)) error {
	time.Sleep(time.Second)
	return a.change(ctx, "drain "+name, func() {}, nil)
}

func (a simAPI) AwaitNode(ctx context.Context, name string, check func(*corev1.Node) error) (node *corev1.Node, err error) {
	err = await.Success(ctx, func() (err error) {
		if node, err = a.Node(ctx, name); err != nil {
			return err
		}
		return check(node)
	})
	return node, err
}

func (a simAPI) AwaitReady(context.Context) error                        { return nil }
func (a simAPI) LeaseRenewed(context.Context, string) (time.Time, error) { return time.Now(), nil }
func (a simAPI) HasCNI(context.Context) (bool, error)                    { return true, nil }

func (a simAPI) DeleteSystemSecrets(_ context.Context, names []string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tokens -= len(names)
	return nil
}

func (w *world) StoreSettings(ctx context.Context) error {
	return w.change(ctx, "store cluster", func() {}, nil)
}
