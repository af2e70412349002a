package plan

import (
	"errors"
	"fmt"
	"strings"
)

func (h *Host) tellsCluster() bool { return h.isMember() && h.Facts.ClusterID != "" }

// checkOneCluster refuses to guess which of two clusters the file means.
func (b *builder) checkOneCluster() {
	for _, host := range b.controllers.Where((*Host).tellsCluster) {
		if host.Facts.ClusterID != b.reference.Facts.ClusterID {
			b.refuseHost(host, fmt.Errorf("it belongs to another cluster than controller %s", b.reference.Name))
		}
	}
	if host := b.outsideAPICluster(); host != nil && !b.Refused {
		b.refuseHost(host, errors.New("the kubeconfig is for another cluster than this host's: correct it, or leave it out to go through a controller"))
	}
}

// outsideAPICluster returns a host that shows that the API belongs to another cluster than the file's hosts.
func (b *builder) outsideAPICluster() *Host {
	sameCA := func(h *Host) bool { return h.tellsCluster() && h.Facts.ClusterID == b.snapshot.ClusterID }
	sameMachine := func(h *Host) bool {
		return h.Node != nil && h.isMember() && h.Facts.MachineID != "" && h.Facts.MachineID == h.Node.Status.NodeInfo.MachineID
	}
	switch {
	case b.snapshot.NodesErr != nil:
		return nil
	case b.reference != nil && sameCA(b.reference):
		return nil
	case b.reference != nil && b.provisions():
		return b.reference
	// A proxy in front of the API has a CA of its own, so for labels a matching machine ID is enough.
	case b.all.Any(sameMachine) || b.reference == nil && b.all.Any(sameCA):
		return nil
	}
	for _, host := range b.all.first((*Host).isController) {
		if host.tellsCluster() || host.isController() && host.Node != nil && host.isMember() && otherMachine(host.Node, host.Facts) {
			return host
		}
	}
	return nil
}

// blocker says why a member is not this file's to change: it is in another cluster, or is something else than the file says.
func (b *builder) blocker(host *Host) error {
	if !host.isMember() {
		return nil
	}
	facts := host.Facts
	switch {
	case b.reference != nil && host.tellsCluster() && facts.ClusterID != b.reference.Facts.ClusterID && !host.isController():
		return errors.New("it belongs to another cluster than the file's controllers")
	case b.reference == nil && b.Backup == nil && b.provisions() && b.snapshot.NodesErr != nil && (!b.Force || !b.Reset):
		return errors.New("it belongs to a cluster, and no controller in the file is in that one; if that cluster is gone, run nodectl reset --force; to bring it back from a backup, run nodectl restore")
	case facts.Blocking(BlocksAll) != nil || host.Reset || b.Reset || b.Reboot != nil:
		return errors.Join(facts.Blocking(BlocksAll)...)
	}
	return errors.Join(facts.Blocking(BlocksApply)...)
}

// checkWipe refuses to wipe a host that is not what the file says, or where a wipe would delete someone else's data.
func (h *Host) checkWipe() error {
	facts := h.Facts
	switch {
	case facts.Controller && !h.isController():
		return errors.New("installed as controller, but the file says worker: correct `role`")
	case h.isMember() && !facts.Controller && h.isController():
		return errors.New("installed as worker, but the file says controller: correct `role`")
	case h.isMember() && !facts.Nodeless && h.Hostname != "" && !sameName(h.Hostname, facts.NodeName):
		return fmt.Errorf("the machine at this address is Node %s, but the file says %s: correct the address or `hostname`", facts.NodeName, h.Hostname)
	}
	return errors.Join(facts.Blocking(BlocksWipe)...)
}

// sameName takes a short name for its full form, but never one full name for another.
func sameName(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	return a == b || shortName(a) == b || a == shortName(b)
}
