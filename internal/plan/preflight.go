package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// maxSkew is what certificates and tokens issued on one host need to be valid on another.
const maxSkew = 30 * time.Second

// preflight refuses, with every reason at once, a plan that would install or disrupt on unsound hosts.
func (b *builder) preflight() {
	b.checkOneCluster()
	b.checkRemovals()
	if len(b.Taking(Init, Join, Upgrade, Restart)) == 0 {
		return
	}
	for _, host := range b.Hosts {
		switch facts := host.Facts; {
		case facts == nil || host.Reset:
		case facts.NoRoot || facts.Known() && b.misfit(host) != nil:
			b.Refused = true // The host has failed already.
		case host.Action.Installs() || host.Action == Upgrade:
			for _, obstacle := range facts.Blocking(BlocksInstall) {
				b.refuseHost(host, obstacle)
			}
		}
	}
	known := b.all.Where(func(h *Host) bool { return h.Facts.Known() && !h.Reset })
	b.checkClocks(known)
	b.checkUnique(known, "name", func(h *Host) string { return NodeName(h.Host, h.Facts) })
	b.checkUnique(known, "machine ID", func(h *Host) string { return h.Facts.MachineID })
	b.checkControlPlaneLeads()
}

func (b *builder) refuseHost(host *Host, err error) {
	b.Refused = true
	b.Failures = append(b.Failures, Failure{Subject: HostSubject(host.Host), Phase: "preflight", Err: err})
}

// checkClocks compares the hosts with each other: the clock of the machine that runs nodectl doesn't matter.
func (b *builder) checkClocks(hosts Hosts) {
	var skews []time.Duration
	for _, host := range hosts {
		skews = append(skews, host.Facts.ClockSkew)
	}
	slices.Sort(skews)
	for _, host := range hosts {
		if off := host.Facts.ClockSkew - skews[len(skews)/2]; off.Abs() > maxSkew {
			b.refuseHost(host, fmt.Errorf("its clock is %s off the other hosts': set up time synchronisation", off.Abs().Round(time.Second)))
		}
	}
}

func (b *builder) checkUnique(hosts Hosts, what string, valueOf func(*Host) string) {
	seen := map[string]*Host{}
	for _, host := range hosts {
		value := valueOf(host)
		if first := seen[value]; first != nil && value != "" && (host.Action.Installs() || first.Action.Installs()) {
			b.refuseHost(host, fmt.Errorf("its %s, %s, is also that of host %s", what, value, first.Name))
		}
		seen[value] = host
	}
}

// checkControlPlaneLeads keeps a kubelet from getting ahead of an API server.
func (b *builder) checkControlPlaneLeads() {
	upgrading := len(b.Taking(Upgrade)) > 0
	workersMove := b.Hosts.Any(func(h *Host) bool { return h.Action == Join || h.Action == Upgrade && !h.Role.IsController() })
	for _, host := range b.controllers {
		if host.Reset || host.Action == Upgrade || b.joins(host) || !host.Reachable() {
			continue
		}
		behind, _ := needsUpgrade(host.Running(), b.wantedVersion(host))
		switch {
		case upgrading && !host.Facts.Known():
			b.refuseHost(host, errors.New("an upgrade needs every controller, and this one didn't answer"))
		case workersMove && behind:
			b.refuseHost(host, fmt.Errorf("this controller would stay at %s, behind the hosts in this run: upgrade it first", host.Running()))
		}
	}
}

// checkOneCluster refuses to guess which of two clusters the file means.
func (b *builder) checkOneCluster() {
	id, first := b.clusterID()
	for _, host := range b.controllers {
		if host.Facts.Known() && host.Facts.State == Member && host.Facts.ClusterID != "" && host.Facts.ClusterID != id {
			b.refuseHost(host, fmt.Errorf("it belongs to another cluster than controller %s", first.Name))
		}
	}
	if b.provisions() && id != "" && b.observed.NodesErr == nil && b.observed.ClusterID != id && !b.Refused {
		b.refuseHost(first, errors.New("the kubeconfig is for another cluster than this controller's: leave it out to go through the controller"))
	}
}

// clusterID identifies the file's cluster by its first controller that is in one.
func (b *builder) clusterID() (string, *Host) {
	for _, host := range b.controllers {
		if host.Facts.Known() && host.Facts.State == Member && host.Facts.ClusterID != "" {
			return host.Facts.ClusterID, host
		}
	}
	return "", nil
}

// foreign holds a host that is in another cluster, or is something else than the file says.
func (b *builder) foreign(host *Host) bool {
	err := b.misfit(host)
	if err != nil {
		b.block(host, err)
	}
	return err != nil
}

func (b *builder) misfit(host *Host) error {
	facts := host.Facts
	if !facts.Known() || facts.State != Member {
		return nil
	}
	id, _ := b.clusterID()
	switch {
	case id != "" && facts.ClusterID != "" && facts.ClusterID != id && !host.Role.IsController():
		return errors.New("it belongs to another cluster than the file's controllers")
	case id == "" && b.provisions() && b.observed.NodesErr != nil && (!b.Force || !b.resetting):
		return errors.New("it belongs to a cluster, and no controller in the file is in that one; if that cluster is gone, run nodectl reset --force")
	case facts.Blocking(BlocksAll) != nil || host.Reset || b.resetting:
		return errors.Join(facts.Blocking(BlocksAll)...)
	}
	return errors.Join(facts.Blocking(BlocksApply)...)
}
