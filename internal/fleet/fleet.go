// Package fleet holds the hosts of one run. It lists the distributions, probes
// each host for all of them in one session, and recognises which one a host runs.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/k0s"
	"github.com/nodectl/nodectl/internal/distro/kubeadm"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/memo"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// keptLinks is how many workers keep their connection after they are observed, in case they need a change.
const keptLinks = 200

// Fleet is the hosts of one run. It is safe for concurrent use.
type Fleet struct {
	cluster        *config.Cluster
	distributions  []distro.Distribution
	dialer         *remote.Dialer
	newLink        func(*remote.Dialer, config.Transport) host.Link
	store          *host.Store
	holder         string
	defaultVersion memo.Map[string]
	// stored and observed are the cluster's stored settings and its controllers, as they were before the plan.
	stored   *distro.Stored
	observed []*host.Snapshot

	mu    sync.Mutex
	hosts map[*config.Host]*Host
}

// New returns a fleet that has connected to nothing yet.
// holder describes the run in its locks, and is empty for a run that only reads.
func New(cluster *config.Cluster, dialer *remote.Dialer, holder string) *Fleet {
	return &Fleet{
		cluster:       cluster,
		distributions: []distro.Distribution{&k0s.Distribution{}, kubeadm.Distribution{}},
		dialer:        dialer,
		newLink:       host.NewLink,
		store:         host.NewStore(cluster.Options.Concurrency.Uploads),
		holder:        holder,
		hosts:         map[*config.Host]*Host{},
	}
}

// Observe probes a host and returns its facts, which never change afterwards. A failure is reported in them.
// It calls probed as soon as [Host.API] can answer, which is before any program is asked for its version.
func (f *Fleet) Observe(ctx context.Context, entry *config.Host, probed func(*Host)) *plan.Facts {
	link := f.newLink(f.dialer, entry.Transport)
	failed := func(phase string, err error) *plan.Facts {
		failure := &plan.Failure{Subject: plan.HostSubject(entry), Phase: phase, Err: err}
		return &plan.Facts{Failure: failure, NoRoot: errors.Is(err, remote.ErrNoRoot)}
	}
	if err := link.Open(ctx); err != nil {
		return failed("connect", err)
	}
	if len(f.cluster.Hosts) > keptLinks && !entry.Role.IsController() {
		defer link.Close()
	}
	h := &Host{Host: entry, fleet: f, host: host.New(f.cluster, entry, link, f.store, f.holder)}
	found, err := h.probe(ctx, probed)
	if err == nil {
		err = found.DiffFiles(ctx)
	}
	if err != nil {
		return failed("observe", err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hosts[entry] = h
	return found.Facts
}

// Host returns a host that was observed, or nil if it didn't answer.
func (f *Fleet) Host(entry *config.Host) *Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.hosts[entry]
}

// answered returns those of the entries that answered, in order.
func (f *Fleet) answered(entries []*config.Host) []*Host {
	var hosts []*Host
	for _, entry := range entries {
		if h := f.Host(entry); h != nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// controllers returns the file's controllers that answered and that stay in the cluster.
func (f *Fleet) controllers() []*host.Snapshot {
	var controllers []*host.Snapshot
	for _, entry := range f.cluster.Hosts {
		if !entry.Role.IsController() || entry.Reset {
			continue
		}
		if h := f.Host(entry); h != nil {
			controllers = append(controllers, h.latest.Load().Snapshot)
		}
	}
	return controllers
}

// wanted returns the distribution that the file installs, or nil.
func (f *Fleet) wanted() distro.Distribution {
	if i := slices.IndexFunc(f.distributions, func(d distro.Distribution) bool { return d.Name() == f.cluster.Distro() }); i >= 0 {
		return f.distributions[i]
	}
	return nil
}

// Version returns the version that new hosts get: the file's, else the cluster's, else the newest release.
// It is empty if every new host brings its own program.
func (f *Fleet) Version(ctx context.Context) (string, error) {
	version := f.cluster.Version()
	var newHosts []*config.Host
	for _, h := range f.answered(f.cluster.Hosts) {
		facts := h.latest.Load().Facts
		if facts.Controller {
			version = cmp.Or(version, facts.Version)
		}
		if facts.State != plan.Member && !h.Reset {
			newHosts = append(newHosts, h.Host)
		}
	}
	if version != "" || f.wanted() == nil {
		return version, nil
	}
	// The answer is kept, so that all hosts of a run get the same release.
	return f.defaultVersion.FirstSuccess("", func() (string, error) { return f.wanted().DefaultVersion(ctx, f.cluster, newHosts) })
}

// Etcd lists etcd's members through the first of these controllers that can, and checks each member's health.
func (f *Fleet) Etcd(ctx context.Context, through []*config.Host) plan.Etcd {
	var controllers, reached []host.Etcd
	for _, h := range f.answered(through) {
		if found := h.latest.Load(); found.Facts.Controller {
			controllers = append(controllers, found.etcd())
		}
	}
	for _, h := range f.answered(f.cluster.Hosts) {
		reached = append(reached, h.latest.Load().etcd())
	}
	return host.ListEtcd(ctx, controllers, reached)
}

// Close releases the locks and closes the connections.
func (f *Fleet) Close() {
	var unlocking sync.WaitGroup
	for _, h := range f.answered(f.cluster.Hosts) {
		unlocking.Go(h.host.Unlock)
	}
	unlocking.Wait()
	f.dialer.Close()
}
