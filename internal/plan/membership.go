package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// NeedsEtcd reports whether a plan may wipe a host or change etcd's members.
// It then needs etcd's members, and the facts of the hosts outside the limit too.
func NeedsEtcd(cluster *config.Cluster, snapshot Snapshot, options Options) bool {
	b := newBuilder(cluster, snapshot, options)
	return b.provisions() && (b.etcdInDoubt() || b.Hosts.Any(func(h *Host) bool {
		if h.Reset || b.Reset {
			return h.isController() || h.Node != nil || !h.Lost()
		}
		return b.needsInstall(h) && (h.isController() || h.Facts.WipesFirst)
	}))
}

// addresses are the host's own where it answered, and else those in the file.
func (h *Host) addresses() []string {
	if h.Facts.Known() {
		return h.Facts.Addresses
	}
	return h.DeclaredAddresses()
}

func (h *Host) runs(member EtcdMember) bool {
	return member.Address != "" && slices.Contains(h.addresses(), member.Address)
}

// hostOf returns the host on which an etcd member runs or ran, if the file has it.
// The name counts only for a member that is down: one that works at another address is another machine.
func (b *builder) hostOf(member EtcdMember) *Host {
	hosts := b.all.Where(func(h *Host) bool { return h.runs(member) })
	if len(hosts) == 0 && !member.Healthy {
		hosts = b.all.Where(func(h *Host) bool { return strings.EqualFold(member.Name, NodeName(h.Host, h.Facts)) })
	}
	if len(hosts) == 0 {
		return nil
	}
	return hosts.first((*Host).isMember)[0]
}

// leavingMember returns the member that must leave etcd before the host is wiped or installed again, if any.
// It goes by what etcd says, and refuses where the file disagrees.
func (b *builder) leavingMember(host *Host) (*EtcdMember, error) {
	etcd := b.snapshot.Etcd
	if b.first != nil {
		return nil, nil // There is no cluster yet.
	}
	if etcd.Err != nil && host.isController() {
		b.Refused = b.Refused || host.isMember()
		return nil, etcd.Err
	}
	at := slices.IndexFunc(etcd.Members, func(m EtcdMember) bool { return b.hostOf(m) == host })
	if at < 0 {
		unlisted := filter(etcd.Members, func(m EtcdMember) bool { return b.hostOf(m) == nil })
		if host.RunsControlPlane() && len(unlisted) > 0 {
			return nil, fmt.Errorf("etcd has no member at its addresses, but the member %s may be its own: add that controller to the file, or remove that member by hand", unlisted[0])
		}
		return nil, nil
	}
	member := etcd.Members[at]
	switch {
	case !host.isController():
		return nil, fmt.Errorf("etcd has it as the member %s, but the file says worker: correct `role`", member)
	case member.Healthy && host.Facts.Known() && host.Facts.State == Empty:
		return nil, errors.New("it is empty, but an etcd member still answers at one of its addresses: check that no other machine has that address")
	}
	b.leavingMembers = append(b.leavingMembers, member)
	return &member, nil
}
