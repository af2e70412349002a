package phase

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/fleet"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	// listPatience is how long the API may take before the controllers are asked whether it is worth waiting for.
	listPatience = 2 * time.Second
	// probePatience is how long the cause of a failing API is held back for hosts that have yet to answer.
	probePatience = 7 * time.Second
	// healthTimeout bounds the session that asks a host how it is doing. A dead mount can block it.
	healthTimeout = 15 * time.Second
)

var errStuck = errors.New("listing Nodes: the API doesn't answer, and its etcd has no leader")

// listUnlessStuck lists the Nodes. If that is slow, it asks these controllers, and gives up once all of them are stuck.
// Without a quorum, an API server accepts a request and fails it only a minute later.
func (c *Connection) listUnlessStuck(ctx context.Context, controllers func() []*route) ([]*corev1.Node, error) {
	listing, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for {
			select {
			case <-listing.Done():
				return
			case <-time.After(listPatience):
			}
			asked := controllers()
			health := slices.Collect(maps.Values(c.examine(ctx, asked)))
			if len(health) > 0 && !slices.ContainsFunc(health, func(h *plan.Health) bool { return !h.Stuck() }) {
				cancel(errStuck)
				return
			}
			c.forgetHealth(asked) // A member takes a moment to notice that its leader is gone.
		}
	}()
	nodes, err := c.Client.Nodes(listing)
	if c.unlisted.Store(err != nil); err != nil && errors.Is(context.Cause(listing), errStuck) {
		err = errStuck
	}
	return nodes, err
}

// healthOf asks a host how it is doing. It keeps the answer, which can take seconds.
func (c *Connection) healthOf(ctx context.Context, host *fleet.Host) *plan.Health {
	health, _ := c.health.Get(host.Name, func() (*plan.Health, error) {
		ctx, cancel := context.WithTimeout(ctx, healthTimeout)
		defer cancel()
		return host.Health(ctx, c.options.Health), nil
	})
	return health
}

func (c *Connection) forgetHealth(controllers []*route) {
	for _, controller := range controllers {
		c.health.Forget(controller.Name)
	}
}

// examine asks controllers how they are doing, side by side.
func (c *Connection) examine(ctx context.Context, controllers []*route) map[*config.Host]*plan.Health {
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
	)
	all := map[*config.Host]*plan.Health{}
	for _, controller := range controllers {
		asking.Go(func() {
			health := c.healthOf(ctx, controller.Host)
			mu.Lock()
			defer mu.Unlock()
			all[controller.Host.Host] = health
		})
	}
	asking.Wait()
	return all
}

// diagnose asks the controllers that have answered why the API doesn't work. It returns nil if they show no cause.
func (c *Connection) diagnose(ctx context.Context) error {
	controllers := c.routes.all()
	snapshot := plan.Snapshot{Hosts: map[*config.Host]*plan.Facts{}, Health: c.examine(ctx, controllers)}
	for _, controller := range controllers {
		snapshot.Hosts[controller.Host.Host] = controller.Facts()
	}
	return plan.Explain(plan.Diagnose(c.cluster, snapshot))
}

// explain returns the cause of an error from the API in its place. The error itself often misleads: without etcd, a server denies permissions.
func (c *Connection) explain(ctx context.Context, err error) error {
	c.reporter.Log.Debugf("the API failed: %v", err)
	cause := c.diagnose(ctx)
	for _, health := range c.examine(ctx, c.routes.all()) {
		if health.API != nil && health.API.State == plan.PartWorking { // Then the error may well be true.
			return errors.Join(err, cause)
		}
	}
	return cmp.Or(cause, err)
}

// warnWhileWaiting names the cause of a failing API early, if hosts that are gone hold the run up until their connections time out.
func (c *Connection) warnWhileWaiting(ctx context.Context) (stop func() bool) {
	return time.AfterFunc(probePatience, func() {
		if !c.unlisted.Load() {
			return
		}
		if cause := c.diagnose(ctx); cause != nil {
			c.reporter.Log.Warnf("%v\nStill waiting for the hosts that haven't answered.", cause)
		}
	}).Stop
}

// ExplainFailures returns why the API made a run fail. It returns nil if the API works, or if the controllers show no cause.
func (c *Connection) ExplainFailures(ctx context.Context, failures []plan.Failure) error {
	if len(failures) == 0 || c.Client == nil || len(c.routes.all()) == 0 {
		return nil
	}
	// With an alarm on, the API is ready and refuses only writes.
	blamesEtcd := slices.ContainsFunc(failures, func(f plan.Failure) bool { return strings.Contains(f.Error(), "etcdserver:") })
	checking, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	if !blamesEtcd && c.Client.AwaitReady(checking) == nil || ctx.Err() != nil {
		return nil
	}
	c.forgetHealth(c.routes.all())
	return c.diagnose(ctx)
}

// observeHealth asks each host in the snapshot that answered how it is doing.
func (c *Connection) observeHealth(ctx context.Context, facts map[*config.Host]*plan.Facts) map[*config.Host]*plan.Health {
	var mu sync.Mutex
	all := map[*config.Host]*plan.Health{}
	hosts := slices.DeleteFunc(slices.Clone(c.cluster.Hosts), func(h *config.Host) bool { return !facts[h].Known() })
	each(ctx, c.batch("check health"), hosts, plan.HostSubject, func(host *config.Host) error {
		health := c.healthOf(ctx, c.fleet.Host(host))
		mu.Lock()
		defer mu.Unlock()
		all[host] = health
		return nil // The error is part of the answer.
	})
	return all
}
