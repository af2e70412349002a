package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nodectl/nodectl/config"
)

func (b *builder) planRemoval(host *Host) {
	facts, unmatched := host.Facts, b.unmatched[host]
	member, inEtcd := b.observed.Etcd.MemberOf(host.Host, facts)
	inEtcd = inEtcd && host.Role.IsController()
	switch {
	case b.foreign(host):
	case unmatched != nil && !errors.Is(unmatched, ErrNoNode):
		b.block(host, unmatched)
	case host.Node != nil && otherMachine(host.Node, facts) && (facts.State != Empty || Ready(host.Node)):
		b.checkNode(host)
	case !facts.Known() && (host.Node != nil && Ready(host.Node) || inEtcd && member.Healthy):
		b.block(host, errors.New("its Node is still Ready or its etcd still answers, so the machine is not gone: reach it, or switch it off and run again in a minute"))
	case host.Node != nil || !host.Lost() || inEtcd:
		host.Action, host.Drains = Remove, b.drains(host)
		if !host.Reset {
			b.notice(HostSubject(host.Host), "stays in the file, so the next apply would join it again")
		}
	}
}

// checkRemovals refuses to take away controllers that the cluster needs.
func (b *builder) checkRemovals() {
	leaving := b.Taking(Remove).Where(func(h *Host) bool { return h.Role.IsController() })
	stays := func(h *Host) bool {
		return h.Action == Join || h.Action != Remove && h.Facts.Known() && h.Facts.State == Member
	}
	if len(leaving) == 0 {
		return
	}
	if !b.controllers.Any(stays) {
		b.Refuse(HostSubject(leaving[0].Host), errors.New("no working controller would be left; to take the whole cluster down, run nodectl reset with no --limit"))
		return
	}
	var members []EtcdMember
	for _, host := range leaving {
		b.checkDependants(host)
		if member, found := b.observed.Etcd.MemberOf(host.Host, host.Facts); found {
			members = append(members, member)
		}
	}
	if err := b.observed.Etcd.CanLose(members...); err != nil {
		b.Refuse(HostSubject(leaving[0].Host), err)
	}
}

// checkDependants refuses to remove a controller whose own address other hosts take for the cluster's.
func (b *builder) checkDependants(leaving *Host) {
	addresses := addressesOf(leaving.Host, leaving.Facts)
	dependants := b.all.Where(func(h *Host) bool {
		return h.Action != Remove && h.Facts.Known() && h.Facts.APIServer != "" && slices.Contains(addresses, h.Facts.APIServer)
	})
	if len(dependants) > 0 {
		b.Refuse(HostSubject(leaving.Host), fmt.Errorf("%s, such as %s, would be cut off: the API is known to them only as %s, which is this controller",
			Count(len(dependants), "host"), dependants[0].Name, dependants[0].Facts.APIServer))
	}
}

// BuildReset plans to take down the cluster or, with a limit that spares a controller, to remove those hosts from it.
func BuildReset(cluster *config.Cluster, observed Observed, options Options) *Plan {
	options.resetting = true
	b := newBuilder(cluster, observed, options)
	b.checkLimit()
	b.checkOneCluster()
	survives := b.controllers.Any(func(h *Host) bool {
		return !slices.Contains(b.Hosts, h) && (!h.Facts.Known() || h.Facts.State == Member)
	})
	if survives && observed.NodesErr != nil {
		b.Refuse("", observed.NodesErr)
		return &b.Plan
	}
	for _, host := range b.Hosts {
		switch {
		case host.Held || !host.Reachable() && !survives:
		case survives:
			b.planRemoval(host)
		case !b.foreign(host) && !host.Lost():
			host.Action = Wipe
		}
	}
	b.checkRemovals()
	if len(b.Limit) > 0 && len(b.Hosts) < len(b.all) && b.Taking(Wipe).Any(func(h *Host) bool { return h.Facts.Controller && h.Facts.State == Member }) {
		b.Refuse("", errors.New("--limit takes every controller, which ends the cluster: leave it out to reset all hosts"))
	}
	b.checkReach()
	// Half a teardown can't be told from a broken cluster afterwards.
	b.Refused = b.Refused || len(b.Failures) > 0
	return &b.Plan
}
