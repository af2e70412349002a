package kube

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coreinformers "k8s.io/client-go/informers/core/v1"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/workqueue"
)

// Queue is a rate-limited queue of Node names.
type Queue = workqueue.TypedRateLimitingInterface[string]

// NewQueue returns a queue that retries a name after 0.1 seconds at first, and after a minute at most.
func NewQueue() Queue {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, time.Minute))
}

// NodeCache holds the latest copy of every Node.
type NodeCache interface {
	// Node returns one Node, or nil if it doesn't exist.
	Node(name string) *corev1.Node
	// Nodes returns all Nodes.
	Nodes() []*corev1.Node
}

// NodeEvents are called when something happens to the Nodes.
type NodeEvents struct {
	// Changed gets nil as before for a new Node, and nil as after for a deleted one.
	Changed func(before, after *corev1.Node)
	// Failed gets each failure to list or watch, which is then retried.
	Failed func(error)
}

// Follow keeps a cache of the Nodes up to date until ctx ends. It returns once it has listed them all.
func (c *Client) Follow(ctx context.Context, events NodeEvents) (NodeCache, error) {
	informer := coreinformers.NewNodeInformer(c.api, 0, nil)
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { events.Changed(nil, asNode(object)) },
		UpdateFunc: func(before, after any) { events.Changed(asNode(before), asNode(after)) },
		DeleteFunc: func(object any) { events.Changed(asNode(object), nil) },
	})
	if err := errors.Join(err,
		informer.SetTransform(func(object any) (any, error) { return slim(asNode(object)), nil }),
		informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { events.Failed(err) }),
	); err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil, ctx.Err()
	}
	return nodeCache{listers.NewNodeLister(informer.GetIndexer())}, nil
}

func asNode(object any) *corev1.Node {
	if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
		object = tombstone.Obj
	}
	node, _ := object.(*corev1.Node)
	return node
}

type nodeCache struct{ lister listers.NodeLister }

func (c nodeCache) Node(name string) *corev1.Node {
	node, _ := c.lister.Get(name) // The only error is that it doesn't exist.
	return node
}

func (c nodeCache) Nodes() []*corev1.Node {
	nodes, _ := c.lister.List(labels.Everything()) // Listing a cache can't fail.
	return nodes
}

// DaemonSets lists the DaemonSets of all namespaces.
func (c *Client) DaemonSets(ctx context.Context) (sets []*appsv1.DaemonSet, err error) {
	err = c.eachDaemonSet(ctx, func(set *appsv1.DaemonSet) { sets = append(sets, set) })
	return sets, err
}

// CheckAccess asks once whether the server answers and still lets this client list Nodes and read the Lease, if it has a name.
// An open watch can't tell, because the server checks credentials only when a request starts.
func (c *Client) CheckAccess(ctx context.Context, lease Lease) error {
	if _, err := c.api.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1}); err != nil || lease.Name == "" {
		return err
	}
	if _, err := c.api.CoordinationV1().Leases(lease.Namespace).Get(ctx, lease.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Lease names the Lease that elects a leader, and the candidate.
type Lease struct {
	Namespace, Name, Identity string
}

// Lead waits to hold the Lease, then runs lead with a context that ends when it is lost. It returns after lead has returned.
func (c *Client) Lead(ctx context.Context, lease Lease, lead func(context.Context) error) error {
	ctx, resign := context.WithCancel(ctx)
	defer resign()
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: lease.Namespace, Name: lease.Name},
			Client:     c.api.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: lease.Identity},
		},
		LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(term context.Context) { elected <- term }, OnStoppedLeading: func() {}},
	})
	if err != nil {
		return err
	}
	over := make(chan struct{})
	go func() {
		defer close(over)
		elector.Run(ctx)
	}()
	select {
	case term := <-elected:
		err = lead(term)
		resign()
		<-over
	case <-over:
	}
	return err
}
