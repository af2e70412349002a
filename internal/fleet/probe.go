package fleet

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"

	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/endpoint"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

//go:embed scripts
var scripts embed.FS

var errUnmanaged = errors.New("the host runs neither kubeadm nor k0s under systemd")

// state is what one probe found. distro is nil for a distribution that nodectl doesn't install.
type state struct {
	*host.Snapshot
	distro distro.Host
}

func (s *state) etcd() host.Etcd {
	client := host.Etcd{Snapshot: s.Snapshot}
	if s.distro != nil {
		client.Access = s.distro.Etcd()
	}
	return client
}

// probe reads the host, and makes the result its latest state. probed may be nil.
func (h *Host) probe(ctx context.Context, probed func(*Host)) (*state, error) {
	var parts []remote.Command
	for _, distribution := range h.fleet.distributions {
		parts = append(parts, distribution.Probe(h.host))
	}
	snapshot, err := h.host.Probe(ctx, append(parts, endpoint.Probe(h.host), remote.Command{Script: host.Script(scripts, "probe")}))
	if err != nil {
		return nil, err
	}
	found := h.fleet.inspect(snapshot)
	if probed != nil {
		h.latest.Store(found) // Only probed can see the host this early.
		probed(h)
	}
	if h.fleet.cluster.Provisions() {
		if err := h.fleet.inspectForProvisioning(ctx, found); err != nil {
			return nil, err
		}
	}
	h.latest.Store(found)
	h.flags.Store(&found.Facts.Flags)
	h.stale.Store(false)
	return found, nil
}

func (f *Fleet) inspect(s *host.Snapshot) *state {
	distribution := f.recognise(s.Report)
	if distribution == nil {
		inspectOther(s)
		return &state{Snapshot: s}
	}
	s.Facts.Distro = distribution.Name()
	found := &state{s, distribution.Inspect(distro.Base{Snapshot: s, Controllers: f.controllers, Stored: func() *distro.Stored { return f.stored }})}
	if s.Facts.State != plan.Member {
		s.Facts.FlagsErr = errors.New("an install on the host didn't finish")
	}
	return found
}

func (f *Fleet) inspectForProvisioning(ctx context.Context, found *state) error {
	runs, wanted := found.Facts.Distro, f.cluster.Distro()
	if runs == wanted {
		if found.Role.IsController() || found.Facts.Controller {
			found.Facts.Data = found.distro.Datastore().Inspect()
		}
		err := found.distro.InspectProvisioning(ctx)
		if err == nil {
			found.inspectRuntime(ctx)
		}
		return err
	}
	found.Facts.Block(plan.BlocksAll, fmt.Errorf("it belongs to a cluster that runs %s, and the file is for %s", cmp.Or(runs, "something else"), wanted))
	return nil
}

// recognise returns the distribution that is on the host or, for an empty host, the file's. It returns nil for any other kind.
func (f *Fleet) recognise(report host.Report) distro.Distribution {
	var best distro.Distribution
	highest := distro.Absent
	for _, distribution := range f.distributions {
		if presence := distribution.Detect(report); presence > highest {
			best, highest = distribution, presence
		}
	}
	switch {
	case !report.Has("systemd"):
		return nil
	case highest == distro.Stopped && report.Unit(distro.KubeletUnit).Running && report.Has("cluster"):
		return nil
	case best != nil:
		return best
	case report.Has("cluster") || report.Has("apiserver"):
		return nil
	}
	return f.wanted()
}

// inspectOther finds the Node's name on a host whose flags nodectl can't manage.
func inspectOther(s *host.Snapshot) {
	kubelet, facts := argv.Parse(s.Report.Unit(distro.KubeletUnit).Command()), s.Facts
	facts.State, facts.FlagsErr = plan.Member, errUnmanaged
	facts.NodeName = cmp.Or(kubelet.Value(distro.HostnameOverride), facts.NodeName)
	facts.Flags = distro.Registration(kubelet.Values(distro.NodeLabels), nil)
}
