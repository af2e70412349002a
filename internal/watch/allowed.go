package watch

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
)

// recheckAfter is when a change is tried again that waits for something else than its own Node, such as a DaemonSet.
const recheckAfter = 10 * time.Second

// allowed removes from each plan the changes that need consent or are in a back-off. It returns the plans that still have changes.
func (t *term) allowed(ctx context.Context, changed []*plan.Node, found problems) []*plan.Node {
	if !t.Yes && slices.ContainsFunc(changed, func(n *plan.Node) bool { return len(ofKind(n.Changes, config.Taint)) > 0 }) {
		t.roster.MarkLastWorkers(changed, t.nodes.Nodes())
	}
	daemonSets := sync.OnceValues(func() ([]*appsv1.DaemonSet, error) { return t.daemonSets(ctx) })
	var allowed []*plan.Node
	for _, n := range changed {
		n, err := n.Skipping(slices.Concat(t.needingConsent(n, found), t.backingOff(n, found)))
		if err == nil {
			n, err = n.Skipping(t.unscheduling(n, daemonSets, found))
		}
		if err != nil {
			found.add(n.Name, err)
		} else if len(n.Changes) > 0 {
			allowed = append(allowed, n)
		}
	}
	return allowed
}

func ofKind(changes []plan.Change, kind config.Kind) []plan.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c plan.Change) bool { return c.Kind != kind })
}

// needingConsent returns the changes that only --yes allows.
func (t *term) needingConsent(n *plan.Node, found problems) []plan.Change {
	changes := slices.DeleteFunc(slices.Clone(n.Changes), func(c plan.Change) bool { return t.Yes || !c.NeedsConsent() })
	if len(changes) > 0 {
		found.add(n.Name, fmt.Errorf("leaving %s: that needs consent, which watch has only with --yes", plan.Keys(changes)))
	}
	if slices.ContainsFunc(changes, func(c plan.Change) bool { return c.LastWorker }) {
		t.queue.AddAfter(n.Name, recheckAfter)
	}
	return changes
}

// backingOff returns the changes to keys that something keeps changing back.
func (t *term) backingOff(n *plan.Node, found problems) []plan.Change {
	var changes []plan.Change
	for _, change := range n.Changes {
		if wait := t.writes.backoff(n, change); wait > 0 {
			changes = append(changes, change)
			t.Metrics.backoffs.Inc()
			t.queue.AddAfter(n.Name, wait)
		}
	}
	if len(changes) > 0 {
		found.add(n.Name, fmt.Errorf("backing off from %s: something keeps putting it back; nodectl status %s shows who", plan.Keys(changes), n.Name))
	}
	return changes
}

// unscheduling returns the label changes that would take DaemonSet pods off the Node, or all of them if that is unknown.
func (t *term) unscheduling(n *plan.Node, daemonSets func() ([]*appsv1.DaemonSet, error), found problems) []plan.Change {
	labels := ofKind(n.Changes, config.Label)
	if t.Yes || len(labels) == 0 {
		return nil
	}
	sets, err := daemonSets()
	if err != nil {
		t.retry(n.Name, fmt.Errorf("leaving %s: the impact on DaemonSets is unknown: %w", plan.Keys(labels), err), found)
		return labels
	}
	changes := n.Unscheduling(sets)
	if len(changes) > 0 {
		found.add(n.Name, fmt.Errorf("leaving %s: that takes DaemonSet pods off the Node and needs consent, which watch has only with --yes", plan.Keys(changes)))
		t.queue.AddAfter(n.Name, recheckAfter)
	}
	return changes
}

// daemonSets lists the DaemonSets. If RBAC forbids that, it warns once and returns none, so that label edits go ahead as they do in apply.
func (t *term) daemonSets(ctx context.Context) ([]*appsv1.DaemonSet, error) {
	sets, err := t.API.DaemonSets(ctx)
	if kube.Forbidden(err) {
		t.warnForbidden.Do(func() { t.Log.Warnf("the impact on DaemonSets is unknown: %v", err) })
		return nil, nil
	}
	return sets, err
}
