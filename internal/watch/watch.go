// Package watch keeps apply and delete true as Nodes come, go and get edited.
// It uses the same plan and the same patch as apply.
package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	// batchSize bounds how long a new event waits behind a backlog.
	batchSize = 128
	patches   = 32
)

// Watcher enforces one file on one cluster.
type Watcher struct {
	API     *kube.Client
	File    *File
	Options plan.Options
	// Yes allows the changes that need consent.
	Yes     bool
	Log     logrus.FieldLogger
	Metrics *Metrics
}

// term is one stretch of watching, with what it knows.
type term struct {
	*Watcher
	nodes   *kube.Follower
	cluster atomic.Pointer[config.Cluster]
	// moved is set when the roster may no longer hold.
	moved  atomic.Bool
	roster *plan.Roster
	flaps  flaps
	// said is the last complaint about each Node, so that none is repeated.
	said map[string]string
}

// Run watches until ctx ends. It fails only if the file is refused from the start.
func (w *Watcher) Run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &term{Watcher: w, flaps: flaps{}, said: map[string]string{}}
	t.nodes, err = w.API.NewFollower(kube.FollowerEvents{
		Changed: t.changed,
		Failed: func(err error) {
			w.Metrics.failures.Inc()
			w.Log.Warnf("watching Nodes: %v", err)
		},
	})
	if err != nil {
		return err
	}
	w.Metrics.syncing.Store(true)
	if !t.nodes.Start(ctx) {
		return nil
	}
	w.Metrics.syncing.Store(false)
	if !w.File.catchUp(t.reload) {
		if err := t.adopt(w.File.Cluster()); err != nil {
			return err
		}
	}
	w.Log.Infof("watching %s", plan.Count(len(t.nodes.Nodes()), "Node"))
	w.Metrics.active.Set(1)
	defer w.Metrics.active.Set(0)

	go w.File.follow(ctx, t.reload)
	for batch := t.next(); len(batch) > 0; batch = t.next() {
		t.reconcile(ctx, batch)
	}
	return nil
}

// changed passes over heartbeats.
func (t *term) changed(before, after *corev1.Node) {
	if before == nil || after == nil || before.UID != after.UID || !slices.Equal(before.Status.Addresses, after.Status.Addresses) {
		t.moved.Store(true)
	} else if maps.Equal(plan.Values(before), plan.Values(after)) {
		return
	}
	if after == nil {
		after = before
	}
	t.nodes.Add(after.Name)
}

// adopt starts enforcing a file, unless apply would refuse it.
func (t *term) adopt(cluster *config.Cluster) error {
	nodes := t.nodes.Nodes()
	whole := plan.Build(cluster, plan.Observed{Nodes: nodes}, t.optionsFor(cluster))
	var failures []error
	for _, failure := range whole.Failures {
		failures = append(failures, failure)
	}
	if whole.Refused {
		return errors.Join(failures...)
	}
	for _, failure := range failures {
		t.Log.Warn(failure)
	}
	t.cluster.Store(cluster)
	t.moved.Store(true)
	for _, node := range nodes {
		t.nodes.Add(node.Name)
	}
	return nil
}

func (t *term) optionsFor(cluster *config.Cluster) plan.Options {
	options := t.Options
	options.APIOnly, options.Prune = true, options.Prune || cluster.Options.Prune
	return options
}

func (t *term) reload(cluster *config.Cluster, err error) bool {
	if err == nil {
		err = t.adopt(cluster)
	}
	if err != nil {
		t.Metrics.fileValid.Set(0)
		t.Log.Errorf("keeping the last good file, because the new one is refused: %v", err)
		return false
	}
	t.Metrics.fileValid.Set(1)
	t.Log.Info("reloaded the file")
	return true
}

// next waits for a changed Node, and takes along those that are waiting too. It returns none at the end.
func (t *term) next() []string {
	var batch []string
	for len(batch) == 0 || len(batch) < batchSize && t.nodes.Len() > 0 {
		name, ended := t.nodes.Get()
		if ended {
			return nil
		}
		batch = append(batch, name)
	}
	return batch
}

func (t *term) reconcile(ctx context.Context, batch []string) {
	if t.moved.Swap(false) {
		cluster := t.cluster.Load()
		t.roster = plan.NewRoster(cluster, t.nodes.Nodes(), t.optionsFor(cluster))
	}
	changed := t.allowed(ctx, t.plan(batch))
	failures := make([]error, len(changed))
	var group errgroup.Group
	group.SetLimit(patches)
	for i, n := range changed {
		group.Go(func() error {
			_, failures[i] = t.API.Converge(ctx, n)
			return nil
		})
	}
	_ = group.Wait() // Failures are kept by Node.
	for i, n := range changed {
		if ctx.Err() == nil {
			t.settle(n, failures[i])
		}
	}
	for _, name := range batch {
		t.nodes.Done(name)
	}
}

func (t *term) plan(batch []string) []*plan.Node {
	var changed []*plan.Node
	for _, name := range batch {
		node := t.nodes.Node(name)
		if node == nil {
			delete(t.said, name)
			delete(t.flaps, name)
			t.nodes.Forget(name)
			continue
		}
		n, err := t.roster.Node(node)
		switch {
		case err != nil:
			t.complain(name, err.Error())
		case len(n.Changes) > 0:
			changed = append(changed, n)
		default:
			delete(t.said, name)
		}
	}
	return changed
}

func (t *term) settle(n *plan.Node, err error) {
	switch {
	case errors.Is(err, kube.ErrNodeGone):
	case err != nil:
		t.Metrics.failures.Inc()
		t.complain(n.Name, err.Error())
		t.nodes.AddRateLimited(n.Name)
	default:
		t.Metrics.patches.Inc()
		t.nodes.Forget(n.Name)
		t.flaps.wrote(n)
		t.Log.WithField("node", n.Name).Info(describe(n.Changes))
	}
}

func (t *term) complain(node, message string) {
	if t.said[node] != message {
		t.said[node] = message
		t.Log.WithField("node", node).Warn(message)
	}
}

// describe leaves out the values of annotations, which can be large.
func describe(changes []plan.Change) string {
	parts := make([]string, len(changes))
	for i, change := range changes {
		verb, what := "set", change.With(change.New)
		if change.Op == plan.Delete {
			verb, what = "deleted", change.With(change.Old)
		}
		if change.Kind == config.Annotation {
			what = change.Name
		}
		parts[i] = verb + " " + change.Kind.String() + " " + what
	}
	return strings.Join(parts, ", ")
}
