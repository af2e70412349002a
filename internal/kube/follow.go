package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coreinformers "k8s.io/client-go/informers/core/v1"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/workqueue"
)

// Follower keeps a copy of the Nodes, and a rate-limited queue of those that changed.
type Follower struct {
	workqueue.TypedRateLimitingInterface[string]
	informer cache.SharedIndexInformer
	lister   listers.NodeLister
}

// FollowerEvents are told what happens to the Nodes.
type FollowerEvents struct {
	// Changed gets nil for the Node before it was added, and for the Node after it was deleted.
	Changed func(before, after *corev1.Node)
	// Failed gets each failure to list or watch, which is then retried.
	Failed func(error)
}

// NewFollower prepares a follower, which does nothing until Start.
func (c *Client) NewFollower(events FollowerEvents) (*Follower, error) {
	informer := coreinformers.NewNodeInformer(c.api, 0, nil)
	f := &Follower{
		TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, time.Minute)),
		informer:                   informer,
		lister:                     listers.NewNodeLister(informer.GetIndexer()),
	}
	if err := informer.SetTransform(func(object any) (any, error) { return slim(asNode(object)), nil }); err != nil {
		return nil, err
	}
	if err := informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { events.Failed(err) }); err != nil {
		return nil, err
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { events.Changed(nil, asNode(object)) },
		UpdateFunc: func(before, after any) { events.Changed(asNode(before), asNode(after)) },
		DeleteFunc: func(object any) { events.Changed(asNode(object), nil) },
	})
	return f, err
}

func asNode(object any) *corev1.Node {
	if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
		object = tombstone.Obj
	}
	node, _ := object.(*corev1.Node)
	return node
}

// Start follows the Nodes until ctx ends. It returns once it has seen them all, or false if ctx ended first.
func (f *Follower) Start(ctx context.Context) bool {
	go f.informer.RunWithContext(ctx)
	context.AfterFunc(ctx, f.ShutDown)
	return cache.WaitForCacheSync(ctx.Done(), f.informer.HasSynced)
}

// Node returns the latest copy of a Node, or nil where it is gone.
func (f *Follower) Node(name string) *corev1.Node {
	node, _ := f.lister.Get(name)
	return node
}

// Nodes returns the latest copy of every Node.
func (f *Follower) Nodes() []*corev1.Node {
	nodes, _ := f.lister.List(labels.Everything())
	return nodes
}

// Lease names the Lease that elects a leader, and the candidate.
type Lease struct {
	Namespace, Name, Identity string
}

// Lead waits to hold the Lease, then runs lead with a context that ends when it is lost. It returns after lead has.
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
