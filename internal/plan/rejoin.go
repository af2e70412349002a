package plan

import (
	"errors"
	"fmt"
	"slices"
)

// OldDataDir is where a controller keeps the etcd data that a restore has replaced. nodectl never deletes it.
const OldDataDir = "/var/lib/nodectl/old-etcd"

// Rejoin makes a controller a new member of etcd. It keeps its install and its pods, and its old data is set aside.
type Rejoin struct {
	// Member is what an interrupted restore left of it in etcd, if anything.
	Member *EtcdMember
}

func (r Rejoin) spec(h *Host) Spec {
	spec := Spec{Kind: "rejoin", Main: true, CheckEtcd: Etcd.Healthy}
	if r.Member != nil {
		spec.Lines, spec.CheckEtcd = []Line{r.Member.removal()}, r.Member.canLeave
	}
	if !Has[StopControlPlane](h) {
		spec.Lines = append(spec.Lines, StopControlPlane{}.line())
	}
	spec.Lines = append(spec.Lines, line(Add, "join etcd again, and start the control plane").asking("joins %s to etcd again"))
	return spec
}

// etcdInDoubt reports whether some controller may be outside the etcd cluster that the others are in.
func (b *builder) etcdInDoubt() bool {
	local := b.controllers.Where((*Host).hasLocalEtcd)
	return local.Any(func(h *Host) bool { return h.Facts.Data.Stopped || h.Facts.Data.EtcdID != local[0].Facts.Data.EtcdID })
}

// checkOneEtcd refuses to guess which of two etcd clusters has the right data.
func (b *builder) checkOneEtcd() {
	answering := b.controllers.Where((*Host).etcdAnswers)
	for _, host := range answering {
		if first := answering[0]; host.Facts.Data.EtcdID != first.Facts.Data.EtcdID && host.Facts.ClusterID == first.Facts.ClusterID {
			b.Refuse(HostSubject(host.Host), fmt.Errorf(
				"it runs another etcd cluster than controller %s, so the cluster is split: stop etcd on the controllers that have the old data, and run apply", first.Name))
		}
	}
}

// checkRestoreFinished says what to do about a restore that stopped before the cluster was back.
func (b *builder) checkRestoreFinished() {
	for _, host := range b.controllers {
		if host.hasLocalEtcd() && host.Facts.Data.Stopped && b.snapshot.Etcd.Err != nil {
			b.Refuse(HostSubject(host.Host), errors.New("a restore stopped its control plane and didn't finish: run that restore again"))
		}
	}
}

// planRejoin offers to join a controller again that etcd no longer has, such as a lost one that has come back.
func (b *builder) planRejoin(host *Host) {
	etcd := b.snapshot.Etcd
	if !host.hasLocalEtcd() || etcd.Err != nil || len(etcd.Members) == 0 {
		return
	}
	own := slices.IndexFunc(etcd.Members, func(m EtcdMember) bool { return b.hostOf(m) == host })
	switch {
	case own >= 0 && host.Facts.Data.Stopped:
		host.add(RejoinControllers, Rejoin{&etcd.Members[own]})
	case own >= 0:
	case host.Facts.Data.Stopped:
		host.add(RejoinControllers, Rejoin{})
	// A member that matches no host may be this one, under an address that the host didn't report.
	case !host.etcdAnswers() && !slices.ContainsFunc(etcd.Members, func(m EtcdMember) bool { return b.hostOf(m) == nil && !m.Healthy }):
		host.add(RejoinControllers, Rejoin{})
	}
}
