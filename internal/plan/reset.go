package plan

import (
	"errors"
	"fmt"
	"slices"
)

// Wipe resets the host along with its whole cluster.
type Wipe struct{}

func (Wipe) spec(h *Host) Spec {
	return Spec{Kind: "wipe", Main: true, Lines: []Line{h.wipeLine().asking("wipes %s")}}
}

func (h *Host) wipeLine() Line {
	if h.Facts.Controller {
		return line(Delete, "wipe %s: its pods, volumes, certificates and etcd data", h.Facts.Distro)
	}
	return line(Delete, "wipe %s: its pods, volumes and credentials", h.Facts.Distro)
}

// addWipe adds a step that wipes the host, between the reset hooks.
func (h *Host) addWipe(phase Phase, task Task) {
	h.hook(phase, "reset.before", h.Hooks.Reset.Before)
	h.add(phase, task)
	h.hook(phase, "reset.after", h.Hooks.Reset.After)
}

// planReset takes down the cluster or, with a limit that spares a controller, removes those hosts from it.
func (b *builder) planReset() {
	b.checkOneCluster()
	survives := b.controllers.Any(func(h *Host) bool { return !slices.Contains(b.Hosts, h) && (!h.Facts.Known() || h.isMember()) })
	switch {
	case survives && b.snapshot.NodesErr != nil:
		b.Refuse("", b.snapshot.NodesErr)
	case survives:
		b.planEach(b.Hosts, b.planRemoval)
		b.checkRemovals()
		b.planSnapshot()
	default:
		b.planEach(b.Hosts, b.planWipe)
		b.checkClusterEnds()
	}
	b.planEndpoint()
	// Half a teardown can't be told from a broken cluster afterwards.
	b.Refused = b.Refused || len(b.Failures) > 0
}

func (b *builder) planWipe(host *Host) error {
	if host.Lost() {
		return nil
	}
	if err := b.blocker(host); err != nil {
		return err
	}
	host.addWipe(host.byRole(WipeControllers, WipeWorkers), Wipe{})
	return host.checkWipe()
}

// checkClusterEnds refuses to wipe controllers where that would leave a part of the cluster behind.
func (b *builder) checkClusterEnds() {
	etcd := b.snapshot.Etcd
	switch {
	case !b.Hosts.Any(func(h *Host) bool { return Has[Wipe](h) && h.RunsControlPlane() }):
		return
	case len(b.Hosts) < len(b.all):
		b.Refuse("", errors.New("--limit takes every controller, which ends the cluster: leave it out to reset all hosts"))
	case len(etcd.Members) == 0 && etcd.Err != nil && !b.Force:
		b.Refuse("", fmt.Errorf("the cluster may have controllers that the file doesn't list; if it has none, pass --force: %w", etcd.Err))
	}
	for _, member := range etcd.Members {
		switch host := b.hostOf(member); {
		case host == nil && member.Healthy:
			b.Refuse("", fmt.Errorf("etcd has a working member, %s, that is no host in the file: add that controller", member))
		case b.Force:
		case host == nil:
			b.Refuse("", fmt.Errorf("etcd has a member, %s, that is no host in the file: add that controller or, if it is gone for good, pass --force", member))
		case member.Healthy && !host.Reachable():
			b.Refuse(HostSubject(host.Host), errors.New("its etcd still answers, but it has no transport: give it one, or pass --force to leave it running"))
		}
	}
}
