package phase

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/fleet"
	"github.com/nodectl/nodectl/internal/plan"
)

// Observe reads all that a plan is made from, and changes nothing. What it couldn't read is marked in the snapshot.
func (c *Connection) Observe(ctx context.Context) (snapshot plan.Snapshot, err error) {
	if c.options.WorksOnData() {
		return c.observeData(ctx)
	}
	snapshot.Hosts, snapshot.Nodes, snapshot.NodesErr = c.probeAndList(ctx)
	c.unlisted.Store(snapshot.NodesErr != nil)
	if c.Client != nil {
		snapshot.ClusterID = c.Client.ClusterID
	}
	probeToo := func(wanted func(*config.Host) bool) {
		more := slices.DeleteFunc(slices.Clone(c.cluster.Hosts), func(h *config.Host) bool { return !h.Reachable() || snapshot.Hosts[h] != nil || !wanted(h) })
		maps.Copy(snapshot.Hosts, c.probe(ctx, more, func(answer) {}))
	}
	if c.options.APIOnly {
		clear(snapshot.Hosts) // Controllers were asked for credentials only.
	} else if len(c.options.Limit) > 0 {
		probeToo(c.limitedByNode(snapshot.Nodes))
	}
	if snapshot.NodesErr != nil {
		probeToo(func(h *config.Host) bool { return h.Role.IsController() && !c.options.APIOnly })
		snapshot.NodesErr = c.explain(ctx, snapshot.NodesErr)
	} else if c.options.Health {
		snapshot.ServerVersion, _ = c.Client.Version(ctx) // Without it, the status leaves the version skew out.
	}
	if plan.NeedsEtcd(c.cluster, snapshot, c.options.Options) {
		probeToo(func(*config.Host) bool { return true })
		snapshot.Etcd = c.Etcd(ctx, snapshot.ControlPlane(c.cluster))
	}
	if c.options.Health {
		if len(c.options.Limit) > 0 && !c.options.APIOnly { // One member can't tell whether etcd has a quorum.
			probeToo(func(h *config.Host) bool { return h.Role.IsController() && len(snapshot.ControlPlane(c.cluster)) > 0 })
		}
		snapshot.Health = c.observeHealth(ctx, snapshot.Hosts)
	}
	if c.cluster.Provisions() && !c.options.APIOnly && !c.options.Reset && c.options.Reboot == nil {
		c.fleet.InspectNewHosts(ctx, snapshot.Nodes)
		if snapshot.Version, err = c.fleet.Version(ctx); snapshot.NodesErr == nil {
			snapshot.Stored = c.fleet.CompareSettings(ctx, c.Client)
		}
	}
	c.fleet.InspectEndpoint()
	if c.options.Manifests && err == nil {
		err = c.observeManifests(ctx, &snapshot)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return snapshot, err
}

// answer is what a controller has told so far. It has no route if it failed, or has no credentials.
type answer struct {
	host    *config.Host
	route   *route
	failure *plan.Failure
}

// probeAndList probes the hosts in scope and, side by side with that, lists the Nodes.
func (c *Connection) probeAndList(ctx context.Context) (facts map[*config.Host]*plan.Facts, nodes []*corev1.Node, err error) {
	kubeconfig, why := c.kubeconfig()
	var controllers, others []*config.Host
	for _, host := range c.cluster.Hosts {
		switch wanted := c.inScope(host); {
		case !host.Reachable():
		case host.Role.IsController() && (wanted || why == "" || c.cluster.Provisions() && !c.options.APIOnly):
			controllers = append(controllers, host)
		case wanted:
			others = append(others, host)
		}
	}
	answers := make(chan answer, len(controllers))
	var listing sync.WaitGroup
	listing.Go(func() {
		if why == "" {
			nodes, err = c.listThroughControllers(ctx, answers, len(controllers))
		} else if err = c.connectByKubeconfig(kubeconfig, why); err == nil {
			nodes, err = c.listUnlessStuck(ctx, c.routes.all)
		}
	})
	stopWarning := c.warnWhileWaiting(ctx)
	facts = c.probe(ctx, slices.Concat(controllers, others), func(a answer) {
		if a.host.Role.IsController() {
			answers <- a
		}
	})
	stopWarning()
	listing.Wait()
	return facts, nodes, err
}

func (c *Connection) inScope(host *config.Host) bool {
	return !c.options.APIOnly && c.options.Limit.Takes(c.cluster, host, nil)
}

// probe calls answered once for each host, as soon as it has answered or failed to.
func (c *Connection) probe(ctx context.Context, hosts []*config.Host, answered func(answer)) map[*config.Host]*plan.Facts {
	var mu sync.Mutex
	all := make(map[*config.Host]*plan.Facts, len(hosts))
	each(ctx, c.batch("observe"), hosts, plan.HostSubject, func(host *config.Host) error {
		probed := false
		facts := c.fleet.Observe(ctx, host, func(h *fleet.Host) {
			probed = true
			answered(answer{host: host, route: c.routes.add(h)})
		})
		if !probed {
			answered(answer{host: host, failure: facts.Failure})
		}
		mu.Lock()
		defer mu.Unlock()
		all[host] = facts
		return nil // The plan decides what an unreachable host means.
	})
	return all
}

// listThroughControllers uses the first controller that answers, and the next if that one's API doesn't.
func (c *Connection) listThroughControllers(ctx context.Context, answers <-chan answer, controllers int) (nodes []*corev1.Node, err error) {
	err, empty := errors.New("no controller gave the cluster's credentials"), 0
	for range controllers {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case next := <-answers:
			switch {
			case next.failure != nil && c.inScope(next.host): // The plan reports it.
			case next.failure != nil:
				err = errors.Join(err, next.failure)
			case next.route == nil:
				empty++
			default:
				if err = c.connectThrough(next.route); err != nil {
					continue
				}
				if nodes, err = c.listUnlessStuck(ctx, func() []*route { return []*route{next.route} }); err == nil {
					return nodes, nil
				}
			}
		}
	}
	if empty == controllers {
		err = errors.New("no controller in the file holds a cluster's credentials: start a cluster with apply, or pass --kubeconfig")
	}
	return nil, err
}

// limitedByNode returns a test for the hosts that the limit may take by their Node's name or labels.
// Where no address leads to such a Node, only the hosts themselves can tell whose it is.
func (c *Connection) limitedByNode(nodes []*corev1.Node) func(*config.Host) bool {
	roster := plan.NewRoster(c.cluster, nodes, plan.Options{})
	taken, matched, hostless := map[*config.Host]bool{}, map[*config.Host]bool{}, false
	for _, node := range nodes {
		host := roster.Host(node)
		matched[host] = true
		if c.options.Limit.Takes(c.cluster, host, node) {
			taken[host], hostless = true, hostless || host == nil
		}
	}
	return func(h *config.Host) bool { return taken[h] || hostless && !matched[h] && h.Hostname == "" }
}

func (c *Connection) batch(title string) batch {
	return batch{Reporter: c.reporter, title: title, window: c.cluster.Options.Concurrency.Limit}
}
