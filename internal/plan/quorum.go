package plan

import (
	"errors"
	"fmt"
	"slices"
)

// RebuildEtcd makes the controller the only member of etcd, with the data that it has.
// etcd records the other members as removed, so each of them stops as soon as it reaches this one.
type RebuildEtcd struct{}

func (RebuildEtcd) spec(h *Host) Spec {
	lost := line(Delete, "remove all other members from etcd, and lose any write that only they had")
	text := line(Update, "start etcd alone, with this controller's own data")
	if h.etcdAnswers() {
		text.Text += fmt.Sprintf(" at revision %d", h.Facts.Data.Revision)
	}
	return Spec{Kind: "restore", Main: true, Lines: []Line{text, lost.asking("rebuilds etcd from the data of %s")}, Essential: true}
}

// planQuorumRecovery rebuilds etcd from one controller, and joins the others that are still installed.
func (b *builder) planQuorumRecovery() {
	named := b.all.Where(func(h *Host) bool {
		return h.Name == b.FromHost || h.Address() == b.FromHost || NodeName(h.Host, h.Facts) == b.FromHost
	})
	if len(named) != 1 {
		b.Refuse("", fmt.Errorf("--from-host %s must be the address or the Node name of one host in the file", b.FromHost))
		return
	}
	survivor := named[0]
	if err := b.checkSurvivor(survivor); err != nil {
		b.Refuse(HostSubject(survivor.Host), err)
		return
	}
	b.checkOneCluster()
	b.checkOneEtcd()
	for _, host := range b.controllers.Where((*Host).RunsControlPlane) {
		if err := errors.Join(host.Facts.Blocking(BlocksAll)...); err != nil {
			b.Refuse(HostSubject(host.Host), err)
		}
		host.add(StageHosts, StageRestore{})
		host.add(StopControllers, StopControlPlane{KeepsData: host == survivor})
		if host == survivor {
			host.add(Initialise, RebuildEtcd{})
			continue
		}
		if b.checkNotAhead(host, survivor); !host.Reset {
			host.add(RejoinControllers, Rejoin{})
		}
	}
	b.excuse(b.controllers, "didn't answer; when it is back or re-imaged, apply joins it again")
}

func (b *builder) checkSurvivor(survivor *Host) error {
	etcd := b.snapshot.Etcd
	switch {
	case !survivor.Facts.Known():
		return errors.New("etcd can't be rebuilt from a host that didn't answer")
	case !survivor.hasLocalEtcd() || !survivor.isController() || survivor.Reset:
		return errors.New("it must be a controller that runs etcd and stays in the cluster")
	case survivor.Facts.Data.SetAside:
		return fmt.Errorf("an earlier restore has moved its data to %s: run that restore again", OldDataDir)
	case etcd.Err == nil:
		return errors.New("etcd has its quorum, so there is nothing to rebuild: run apply to join the other controllers")
	}
	if at := slices.IndexFunc(etcd.Members, func(m EtcdMember) bool { return m.Healthy }); at >= 0 {
		return fmt.Errorf("the etcd member %s is alive, and may have newer data: reach its host, or switch it off", etcd.Members[at])
	}
	return nil
}

// checkNotAhead refuses to throw away writes that another controller has. --force accepts that they can't be compared.
func (b *builder) checkNotAhead(other, survivor *Host) {
	switch theirs, ours := other.Facts.Data.Revision, survivor.Facts.Data.Revision; {
	case other.Facts.Data.SetAside:
	case other.etcdAnswers() && survivor.etcdAnswers():
		if theirs > ours {
			b.Refuse(HostSubject(other.Host), fmt.Errorf("its etcd is at revision %d, ahead of %d on %s: use --from-host %s", theirs, ours, survivor.Name, other.Name))
		}
	case other.etcdAnswers() && !b.Force:
		b.Refuse(HostSubject(other.Host), fmt.Errorf("its etcd is alive, and may be ahead of the one on %s, which doesn't answer: use --from-host %s, or pass --force", survivor.Name, other.Name))
	default:
		b.notice(HostSubject(other.Host), "its data couldn't be compared with that of %s, and may be newer", survivor.Name)
	}
}
