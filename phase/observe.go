package phase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// keptLinks is up to how many hosts keep their connection after they are observed, in case they need a change.
const keptLinks = 200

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

	answered := make(chan *config.Host, len(controllers))
	var listing sync.WaitGroup
	listing.Go(func() {
		if why != "" {
			r.observed.Nodes, r.observed.NodesErr = r.listByKubeconfig(ctx, kubeconfig, why)
		} else {
			r.observed.Nodes, r.observed.NodesErr = r.listThroughControllers(ctx, answered, len(controllers))
		}
	})
	r.probeAll(ctx, slices.Concat(controllers, others), func(host *config.Host) {
		if host.Role.IsController() {
			answered <- host
		}
	})
	listing.Wait()

	if r.options.APIOnly {
		clear(r.observed.Hosts) // Controllers were asked for credentials only.
	} else if len(r.options.Limit) > 0 {
		r.probeAll(ctx, r.limitedByNode(), func(*config.Host) {})
	}
	if r.API != nil {
		r.observed.ClusterID = r.API.ClusterID
	}
	return nil
}

// kubeconfig says which kubeconfig finds the cluster and why, or nothing where a controller does.
func (r *Run) kubeconfig() (kubeconfig config.Kubeconfig, why string) {
	flags, file := r.options.Kubeconfig, r.cluster.Kubeconfig
	switch {
	case r.options.InCluster:
		return kubeconfig, "as this pod's service account"
	case flags.Path != "":
		return flags, "from --kubeconfig"
	case flags.Context != "":
		return config.Kubeconfig{Path: file.Path, Context: flags.Context}, "from --context"
	case file != kubeconfig:
		return file, "from spec.kubeconfig"
	case !slices.ContainsFunc(r.cluster.Hosts, func(h *config.Host) bool { return h.Role.IsController() && h.Reachable() }):
		return kubeconfig, "from kubectl's defaults, as the file has no controller to reach"
	}
	return kubeconfig, ""
}

func (r *Run) listByKubeconfig(ctx context.Context, kubeconfig config.Kubeconfig, why string) ([]*corev1.Node, error) {
	api, err := kube.FromKubeconfig(kubeconfig.Path, kubeconfig.Context)
	if err != nil {
		return nil, err
	}
	r.API, r.Why = api, why
	return api.Nodes(ctx)
}

// listThroughControllers uses the first controller that answers, and the next if that one's API doesn't.
func (r *Run) listThroughControllers(ctx context.Context, answered <-chan *config.Host, controllers int) (nodes []*corev1.Node, err error) {
	err = errors.New("no controller gave the cluster's credentials")
	for range controllers {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case host := <-answered:
			if m := r.machine(host); m == nil {
				err = r.withCause(err, host)
			} else if usable, connectErr := r.connectThrough(m); connectErr != nil {
				err = connectErr
			} else if usable {
				if nodes, err = r.API.Nodes(ctx); err == nil {
					return nodes, nil
				}
			}
		}
	}
	return nil, err
}

// withCause adds why a controller didn't answer, where the plan won't tell.
func (r *Run) withCause(err error, host *config.Host) error {
	if !r.options.APIOnly && r.options.Limit.Takes(r.cluster, host, nil) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(err, r.observed.Hosts[host].Failure)
}

// connectThrough makes the run use a controller's credentials, if it has any.
func (r *Run) connectThrough(m *machine) (usable bool, err error) {
	api, found := m.API()
	if !found || m.Facts.Stage != plan.Member {
		return false, nil
	}
	admin, err := kube.ParseAdmin(api.Kubeconfig)
	if err != nil {
		return false, fmt.Errorf("controller %s: %w", m.Name, err)
	}
	admin.Server = "https://" + api.Direct
	r.API, err = kube.Through(admin, r.routes.dial)
	r.Why = "as admin through controller " + m.Name
	return err == nil, err
}

func (r *Run) probeAll(ctx context.Context, hosts []*config.Host, then func(*config.Host)) {
	_ = each(ctx, r, r.together(), hosts, plan.HostSubject, func(host *config.Host) error {
		facts := r.probe(ctx, host, len(hosts) <= keptLinks)
		r.mu.Lock()
		r.observed.Hosts[host] = facts
		r.mu.Unlock()
		then(host)
		return nil // The plan decides what a silent host means.
	})
}

func (r *Run) probe(ctx context.Context, host *config.Host, keep bool) *plan.Facts {
	unknown := func(phase string, err error) *plan.Facts {
		return &plan.Facts{Failure: &plan.Failure{Subject: plan.HostSubject(host), Phase: phase, Err: err}, NoRoot: errors.Is(err, remote.ErrNoRoot)}
	}
	m := &machine{link: &link{dialer: r.dialer, transport: host.Transport}}
	_, err := m.link.open(ctx)
	if err != nil {
		return unknown("connect", err)
	}
	if !keep && !host.Role.IsController() {
		defer m.link.close()
	}
	if m.Machine, err = r.fleet.Observe(ctx, host, m.link); err != nil {
		return unknown("observe", err)
	}
	r.mu.Lock()
	r.machines[host] = m
	r.mu.Unlock()
	r.addRoute(m)
	return m.Facts
}

func (r *Run) addRoute(m *machine) {
	if api, found := m.API(); found && m.Facts.Stage == plan.Member {
		r.routes.add(m, api)
	}
}

// limitedByNode finds the hosts that the limit takes only by their Node's name or labels.
func (r *Run) limitedByNode() []*config.Host {
	roster := plan.NewRoster(r.cluster, r.observed.Nodes, plan.Options{})
	var hosts []*config.Host
	for _, node := range r.observed.Nodes {
		host := roster.Host(node)
		if host != nil && host.Reachable() && r.observed.Hosts[host] == nil && r.options.Limit.Takes(r.cluster, host, node) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func (r *Run) requireAPI(context.Context) error { return r.observed.NodesErr }

// Nodes returns the cluster's Nodes as they were observed.
func (r *Run) Nodes() []*corev1.Node { return r.observed.Nodes }

// Kubeconfig returns admin credentials for users. Empty arguments are filled in from the cluster and the file.
func (r *Run) Kubeconfig(server, cluster, user string) ([]byte, error) {
	for _, host := range r.cluster.Hosts {
		for _, route := range r.routes.all() {
			if route.Host != host {
				continue
			}
			admin, err := kube.ParseAdmin(route.api.Kubeconfig)
			if err != nil {
				return nil, err
			}
			return admin.Kubeconfig(cmp.Or(server, route.api.Public), cmp.Or(cluster, r.cluster.Name, "cluster"), cmp.Or(user, r.cluster.User, "admin"))
		}
	}
	return nil, errors.New("no controller in the file gave the cluster's credentials")
}
