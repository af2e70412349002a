package phase

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/fleet"
	"github.com/nodectl/nodectl/internal/plan"
)

// observe probes the hosts and, side by side with that, lists the Nodes.
func (r *Run) observe(ctx context.Context) error {
	r.observed.Hosts = map[*config.Host]*plan.Facts{}
	kubeconfig, why := r.kubeconfig()
	var controllers, others []*config.Host
	for _, host := range r.cluster.Hosts {
		wanted := !r.options.APIOnly && r.options.Limit.Takes(r.cluster, host, nil)
		switch {
		case !host.Reachable():
		case host.Role.IsController() && (wanted || why == "" || r.cluster.Provisions() && !r.options.APIOnly):
			controllers = append(controllers, host)
		case wanted:
			others = append(others, host)
		}
	}

	answered := make(chan answer, len(controllers))
	var listing sync.WaitGroup
	listing.Go(func() {
		if why != "" {
			r.observed.Nodes, r.observed.NodesErr = r.listByKubeconfig(ctx, kubeconfig, why)
		} else {
			r.observed.Nodes, r.observed.NodesErr = r.listThroughControllers(ctx, answered, len(controllers))
		}
	})
	r.probeAll(ctx, slices.Concat(controllers, others), func(host *config.Host, m *machine) {
		if host.Role.IsController() {
			answered <- answer{host, m}
		}
	})
	listing.Wait()

	if r.options.APIOnly {
		clear(r.observed.Hosts) // Controllers were asked for credentials only.
	} else if len(r.options.Limit) > 0 {
		r.probeAll(ctx, r.limitedByNode(), func(*config.Host, *machine) {})
	}
	if r.API != nil {
		r.observed.ClusterID = r.API.ClusterID
	}
	return nil
}

// probeAll tells answered of each host once, as soon as it has answered or failed to.
func (r *Run) probeAll(ctx context.Context, hosts []*config.Host, answered func(*config.Host, *machine)) {
	_ = each(ctx, r, r.together(), hosts, plan.HostSubject, func(host *config.Host) error {
		m := &machine{}
		facts := r.fleet.Observe(ctx, host, func(probed *fleet.Host) {
			m.Host = probed
			r.addRoute(m)
			answered(host, m)
		})
		r.mu.Lock()
		if r.observed.Hosts[host] = facts; facts.Known() {
			r.machines[host] = m
		}
		r.mu.Unlock()
		if m.Host == nil {
			answered(host, nil)
		}
		return nil // The plan decides what a silent host means.
	})
}

func (r *Run) addRoute(m *machine) {
	if api, found := m.API(); found {
		r.routes.add(m, api)
	}
}

// limitedByNode finds the hosts that the limit may take by their Node's name or labels.
// For a Node that no address leads to, only the hosts themselves can tell whose it is.
func (r *Run) limitedByNode() []*config.Host {
	roster := plan.NewRoster(r.cluster, r.observed.Nodes, plan.Options{})
	taken, matched, hostless := map[*config.Host]bool{}, map[*config.Host]bool{}, false
	for _, node := range r.observed.Nodes {
		host := roster.Host(node)
		matched[host] = true
		if r.options.Limit.Takes(r.cluster, host, node) {
			taken[host], hostless = true, hostless || host == nil
		}
	}
	return r.unobserved(func(h *config.Host) bool { return taken[h] || hostless && !matched[h] && h.Hostname == "" })
}

func (r *Run) unobserved(wanted func(*config.Host) bool) []*config.Host {
	return slices.DeleteFunc(slices.Clone(r.cluster.Hosts), func(h *config.Host) bool {
		return !h.Reachable() || r.observed.Hosts[h] != nil || !wanted(h)
	})
}

// observeForRemoval finds out, where a controller in scope may leave, what depends on it: etcd, and hosts outside the limit too.
func (r *Run) observeForRemoval(ctx context.Context, leaves func(*config.Host) bool) {
	index := plan.NewIndex(r.observed.Nodes)
	if slices.ContainsFunc(r.cluster.Hosts, func(h *config.Host) bool {
		if !h.Role.IsController() || !leaves(h) {
			return false
		}
		node, _ := index.Find(h, r.observed.Hosts[h]) // It need have none.
		return r.options.Limit.Takes(r.cluster, h, node)
	}) {
		r.probeAll(ctx, r.unobserved(func(*config.Host) bool { return true }), func(*config.Host, *machine) {})
		r.observed.Etcd = r.fleet.Etcd(ctx, r.members())
	}
}

// Nodes returns the cluster's Nodes as they were observed.
func (r *Run) Nodes() []*corev1.Node { return r.observed.Nodes }
