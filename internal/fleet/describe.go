package fleet

import (
	"context"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/endpoint"
	"github.com/nodectl/nodectl/internal/plan"
)

// Choose makes the fleet's cluster a file for the distribution of that name, so that probes read all about it. No host may be observed yet.
func (f *Fleet) Choose(name, version string) {
	for _, distribution := range f.distributions {
		if distribution.Name() == name {
			distribution.Choose(f.cluster, version)
		}
	}
}

// NodelessControllers returns the controllers that may have no Node, as a controller that answered knows them. Their addresses may be unknown.
func (f *Fleet) NodelessControllers(ctx context.Context, api distro.Objects, through *config.Host) ([]plan.EtcdMember, error) {
	if f.cluster.ControllersHaveNodes() {
		return nil, nil
	}
	if etcd := f.Etcd(ctx, []*config.Host{through}); len(etcd.Members) > 0 || etcd.Err != nil {
		return etcd.Members, etcd.Err
	}
	names, err := f.wanted().ControllerNames(ctx, api, f.Host(through).latest.Load().Snapshot)
	controllers := make([]plan.EtcdMember, len(names))
	for i, name := range names {
		controllers[i].Name = name
	}
	return controllers, err
}

// Describe fills in a description's distribution, and the settings of those of its hosts that have a transport and answered.
// The first host must be a controller.
func (f *Fleet) Describe(ctx context.Context, api distro.Objects, into *config.Description, version string, mixed bool) error {
	d := &distro.Description{Description: into, Speller: distro.NewSpeller(), Version: version, MixedVersions: mixed}
	for _, entry := range into.Hosts {
		if h := f.Host(&entry.Host); h != nil && entry.Reachable() {
			snapshot := h.latest.Load().Snapshot
			endpoint.Inspect(snapshot)
			d.Members = append(d.Members, distro.Member{Snapshot: snapshot, Entry: entry})
			if snapshot.Facts.FlagsErr == nil {
				entry.Install = snapshot.Facts.Flags
			}
		}
	}
	err := f.wanted().Describe(ctx, api, d)
	into.Variables = d.Used()
	return err
}

// Forget drops a host that answered and is not the machine that was meant.
func (f *Fleet) Forget(entry *config.Host) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if h := f.hosts[entry]; h != nil {
		h.host.Link.Close()
		delete(f.hosts, entry)
	}
}
