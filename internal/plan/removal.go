package plan

import (
	"errors"
	"fmt"
	"slices"
)

// Remove takes the host out of a cluster that lives on: out of etcd, then wiped unless it is lost, and last its Node is deleted.
type Remove struct {
	// Member is the host's etcd member, if it has one.
	Member *EtcdMember
	drain  Drain
}

func (r Remove) spec(h *Host) Spec {
	spec := Spec{Kind: "remove", Main: true, Drain: r.drain}
	if r.Member != nil {
		spec.Lines, spec.CheckEtcd = []Line{r.Member.removal()}, r.Member.canLeave
		spec.Endangers = "removal"
	}
	if !h.Lost() {
		spec.Lines = append(spec.Lines, h.wipeLine())
	}
	if h.Node != nil {
		spec.Lines = append(spec.Lines, line(Delete, "delete its Node, %s", h.NodeName))
	}
	spec.Lines[0].Consent = "removes %s"
	return spec
}

// AwaitJoins fails unless the new hosts are all in the cluster. Any of them may be the replacement for this one.
type AwaitJoins struct{ Hosts Hosts }

func (a AwaitJoins) spec(*Host) Spec {
	return Spec{Kind: "wait", Lines: []Line{line("", "wait for %s to join", a.Hosts)}, Unasked: true, Light: true}
}

// planRemoval runs after the installs are planned, since it waits for them.
func (b *builder) planRemoval(host *Host) error {
	if err := b.checkLeaving(host); err != nil {
		return err
	}
	member, err := b.leavingMember(host)
	switch {
	case err != nil:
		return err
	case !host.Facts.Known() && (host.Node != nil && Ready(host.Node) || member != nil && member.Healthy):
		return errors.New("its Node is still Ready or its etcd still answers, so the machine is not gone: reach it, or switch it off and run again in a minute")
	case host.Lost() && host.Node == nil && member == nil:
		return nil
	case host.Lost():
		// This comes before any join, because etcd takes no new member while an old one is missing.
		host.add(RemoveLostHosts, Remove{Member: member})
	default:
		phase := host.byRole(RemoveControllers, RemoveWorkers)
		if len(b.joining) > 0 {
			host.add(phase, AwaitJoins{b.joining})
		}
		host.addWipe(phase, Remove{member, b.drain(host)})
	}
	if !host.Reset {
		b.notice(HostSubject(host.Host), "stays in the file, so the next apply would join it again")
	}
	return nil
}

// checkLeaving makes sure that the machine and the Node are the ones that the file means.
func (b *builder) checkLeaving(host *Host) error {
	if err := b.blocker(host); err != nil {
		return err
	}
	if err := b.unmatched[host]; err != nil && !errors.Is(err, ErrNoNode) {
		return err
	}
	if host.Node != nil && otherMachine(host.Node, host.Facts) && (!host.Lost() || Ready(host.Node)) {
		return fmt.Errorf("the Node %s is another machine than the one at this address: correct the address or `hostname`", host.NodeName)
	}
	if host.Lost() {
		return nil
	}
	for _, other := range b.all {
		if other != host && !other.Reset && other.Facts.Known() && other.Facts.MachineID == host.Facts.MachineID && other.Facts.NodeName == host.Facts.NodeName {
			return fmt.Errorf("its address leads to the same machine as host %s: correct the address", other.Name)
		}
	}
	return host.checkWipe()
}

// checkRemovals refuses to take away controllers or etcd members that the cluster needs.
func (b *builder) checkRemovals() {
	leaving := b.Hosts.Where(func(h *Host) bool { return h.isController() && Has[Remove](h) })
	stays := func(h *Host) bool { return Has[Join](h) || h.RunsControlPlane() && !Has[Remove](h) }
	if len(leaving) > 0 && !b.controllers.Any(stays) {
		b.Refuse(HostSubject(leaving[0].Host), errors.New("no working controller would be left; to take the whole cluster down, run nodectl reset with no --limit"))
		return
	}
	for _, host := range leaving {
		b.checkDependants(host)
	}
	if err := b.snapshot.Etcd.CanLose(b.leavingMembers...); err != nil && len(leaving) > 0 {
		b.Refuse(HostSubject(leaving[0].Host), err)
	}
	b.keepUntilReplaced()
}

// keepUntilReplaced keeps the hosts that still work, where a new host that may replace them has failed in the plan.
func (b *builder) keepUntilReplaced() {
	failed := b.Hosts.Where(func(h *Host) bool {
		return h.blocked && !h.Reset && !h.isMember() && (h.Facts.Known() || h.Node == nil)
	})
	for _, host := range b.Hosts {
		if len(failed) > 0 && Has[Remove](host) && !host.Lost() {
			b.block(host, fmt.Errorf("it is not removed while %s can't join: fix that first, or use --limit", failed))
		}
	}
}

// checkDependants refuses to remove a controller whose own address other hosts use to reach the API.
func (b *builder) checkDependants(leaving *Host) {
	dependants := b.all.Where(func(h *Host) bool {
		return !Has[Remove](h) && h.Facts.Known() && h.Facts.APIServer != "" && slices.Contains(leaving.addresses(), h.Facts.APIServer)
	})
	if len(dependants) > 0 {
		b.Refuse(HostSubject(leaving.Host), fmt.Errorf("%s would be cut off: they reach the API only at %s, which is this controller",
			dependants, dependants[0].Facts.APIServer))
	}
}
