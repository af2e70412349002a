// Package watch enforces a file's apply and delete sections as Nodes are added, deleted and edited.
// It uses the same plan and the same patch as apply.
package watch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	// batchSize limits how long a new event waits behind a backlog.
	batchSize = 128
	// concurrentPatches is how many Nodes are patched at once.
	concurrentPatches = 32
)

// API is what a watcher needs from a cluster. *kube.Client implements it.
type API interface {
	Follow(context.Context, kube.NodeEvents) (kube.NodeCache, error)
	DaemonSets(context.Context) ([]*appsv1.DaemonSet, error)
	Converge(context.Context, *plan.Node) (*corev1.Node, error)
	CheckAccess(context.Context, kube.Lease) error
}

// Watcher enforces one file on one cluster.
type Watcher struct {
	API     API
	File    *File
	Options plan.Options
	// Yes allows the changes that need consent.
	Yes bool
	// ClusterFromFlags says that flags chose the cluster, so that no edit of the file can point at another.
	ClusterFromFlags bool
	Log              logrus.FieldLogger
	Metrics          *Metrics
}

// term is the state of one call of Run. With a Lease, that is one term as the leader.
type term struct {
	*Watcher
	nodes   kube.NodeCache
	queue   kube.Queue
	cluster atomic.Pointer[config.Cluster]
	// rosterStale is set when hosts must be matched to Nodes again.
	rosterStale atomic.Bool
	roster      *plan.Roster
	writes      writeHistory
	// problems holds why each Node doesn't match the file, as of the last time that it was reconciled.
	problems problems
	// warnForbidden logs that RBAC forbids listing DaemonSets.
	warnForbidden sync.Once
}

// Run watches until ctx ends. It fails only if the file is refused at the start.
func (w *Watcher) Run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &term{Watcher: w, queue: kube.NewQueue(), writes: writeHistory{}, problems: problems{}}
	context.AfterFunc(ctx, t.queue.ShutDown)
	defer w.Metrics.standBy()

	w.Metrics.listing.Store(true)
	t.nodes, err = w.API.Follow(ctx, kube.NodeEvents{
		Changed: t.changed,
		Failed: func(err error) {
			w.Metrics.failures.Inc()
			w.Log.Warnf("watching Nodes: %v", err)
		},
	})
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	w.Metrics.listing.Store(false)
	if !w.File.catchUp(t.reload) {
		if err := t.enforce(w.File.Cluster()); err != nil {
			return err
		}
	}
	w.Log.Infof("watching %s", plan.Count(len(t.nodes.Nodes()), "Node"))
	w.Metrics.active.Set(1)

	go w.File.follow(ctx, t.reload)
	for batch := t.nextBatch(); len(batch) > 0; batch = t.nextBatch() {
		t.reconcile(ctx, batch)
	}
	return nil
}

// changed queues a Node, unless the change is only a heartbeat.
func (t *term) changed(before, after *corev1.Node) {
	if before == nil || after == nil || before.UID != after.UID || !slices.Equal(before.Status.Addresses, after.Status.Addresses) {
		t.rosterStale.Store(true)
	} else if maps.Equal(plan.Values(before), plan.Values(after)) {
		return
	}
	t.queue.Add(cmp.Or(after, before).Name)
}

// nextBatch waits for a queued Node, and returns it with others that are queued. It returns none once the queue is shut down.
func (t *term) nextBatch() []string {
	var batch []string
	for len(batch) == 0 || len(batch) < batchSize && t.queue.Len() > 0 {
		name, shutDown := t.queue.Get()
		if shutDown {
			return nil
		}
		batch = append(batch, name)
	}
	return batch
}

// problems collects, by Node, why a Node doesn't match the file after one batch.
type problems map[string]error

func (p problems) add(node string, err error) { p[node] = errors.Join(p[node], err) }

// reconcile plans and patches a batch of Nodes.
func (t *term) reconcile(ctx context.Context, batch []string) {
	if t.rosterStale.Swap(false) {
		cluster := t.cluster.Load()
		t.roster = plan.NewRoster(cluster, t.nodes.Nodes(), t.optionsFor(cluster))
	}
	found := problems{}
	changed := t.allowed(ctx, t.plan(batch, found), found)
	errs := make([]error, len(changed))
	var group errgroup.Group
	group.SetLimit(concurrentPatches)
	for i, n := range changed {
		group.Go(func() error {
			_, errs[i] = t.API.Converge(ctx, n)
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	if ctx.Err() != nil {
		return
	}
	for i, n := range changed {
		t.patched(n, errs[i], found)
	}
	for _, name := range batch {
		t.report(name, found[name])
		t.queue.Done(name)
	}
	t.Metrics.setProblems(t.problems)
}

// plan returns the plans of the Nodes that need a patch.
func (t *term) plan(batch []string, found problems) []*plan.Node {
	var changed []*plan.Node
	for _, name := range batch {
		node := t.nodes.Node(name)
		if node == nil {
			delete(t.writes, name)
			continue
		}
		n, err := t.roster.Node(node)
		if err := cmp.Or(err, n.WithheldErr()); err != nil {
			t.Metrics.failures.Inc()
			found.add(name, err)
			// The cause may be another Node, such as one that an unmatched host is waiting for.
			t.queue.AddAfter(name, recheckAfter)
		}
		if len(n.Changes) > 0 {
			changed = append(changed, n)
		}
	}
	return changed
}

// patched handles the result of a Node's patch.
func (t *term) patched(n *plan.Node, err error, found problems) {
	switch {
	case errors.Is(err, kube.ErrNodeGone):
	case err != nil:
		t.retry(n.Name, err, found)
	default:
		t.Metrics.patches.Inc()
		t.writes.add(n)
		t.Log.WithField("node", n.Name).Info(describe(n.Changes))
	}
}

// retry counts a failed request, and queues its Node again after a back-off.
func (t *term) retry(node string, err error, found problems) {
	t.Metrics.failures.Inc()
	found.add(node, err)
	t.queue.AddRateLimited(node)
}

// report logs a Node's problem, unless it is the same as last time.
func (t *term) report(node string, problem error) {
	if problem == nil {
		delete(t.problems, node)
		t.queue.Forget(node)
		return
	}
	if last := t.problems[node]; last == nil || last.Error() != problem.Error() {
		t.Log.WithField("node", node).Warn(problem)
	}
	t.problems[node] = problem
}

// describe lists changes for the log. It leaves out the values of annotations, which can be large.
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
