package plan

import (
	"errors"

	"github.com/nodectl/nodectl/config"
)

// Options are the choices of one run.
type Options struct {
	// Reset plans to take the hosts down, in place of making them match the file.
	Reset bool
	// Reboot plans to reboot the hosts instead.
	Reboot *RebootOptions
	Limit  Limit
	Prune  bool
	// TakeOver is another metadata.name, whose recorded keys become this file's.
	TakeOver string
	// Own records the keys that the file names as its own, also those that are right already.
	Own bool
	// Force removes an unreachable host without wiping it.
	Force bool
	// APIOnly leaves the hosts alone.
	APIOnly bool
	// RenewCerts renews the controllers' certificates even if none is due.
	RenewCerts bool
	// MaxChanges refuses a plan that reaches more Nodes. Nil is no bound.
	MaxChanges *int
	// Backup, if set, is restored. That needs empty controllers, unless Replace is set.
	Backup  *Backup
	Replace bool
	// FromHost names the controller from whose own data etcd is rebuilt.
	FromHost string
	// SendBackup plans only to take a backup.
	SendBackup bool
}

// WorksOnData reports whether the run is a backup or a restore, which needs no working API.
func (o Options) WorksOnData() bool { return o.SendBackup || o.Backup != nil || o.FromHost != "" }

// Build plans a run.
func Build(cluster *config.Cluster, snapshot Snapshot, options Options) *Plan {
	b := newBuilder(cluster, snapshot, options)
	switch {
	case options.SendBackup:
		b.planBackup()
	case options.Backup != nil:
		b.planRestore()
	case options.FromHost != "":
		b.planQuorumRecovery()
	case options.Reset:
		b.planReset()
	case options.Reboot != nil:
		b.planReboot()
	case !b.planApply():
		return &b.Plan
	}
	b.checkLimit()
	b.checkReach()
	b.checkMaintenanceQuorum()
	b.planRollout()
	// A host that joins may go on depending on the controller that it joined through.
	b.Controllers = b.controllers.first(func(h *Host) bool { return !h.Reset && !Has[Remove](h) })
	b.Locks = b.locks()
	return &b.Plan
}

// planApply returns false where there is no cluster to plan for.
func (b *builder) planApply() bool {
	b.checkCertificates()
	b.checkRestoreFinished()
	if b.first = b.firstController(); b.first == nil && b.snapshot.NodesErr != nil {
		if b.planRecovery() {
			return true
		}
		b.Refused = true
		b.Failures = append(b.Failures, Failure{Phase: "observe", Err: b.snapshot.NodesErr})
		return false
	}
	b.checkOneCluster()
	b.checkOneEtcd()
	b.readyHostLeaves = b.Hosts.Any(func(h *Host) bool { return h.Reset && !h.Lost() && h.Node != nil && Ready(h.Node) })
	b.planEach(b.Hosts.Where(func(h *Host) bool { return !h.Reset }).first((*Host).disrupted), b.planHost)
	// With no first controller there is nothing for the others to join.
	b.Refused = b.Refused || b.first != nil && !Has[Init](b.first)
	if b.provisions() {
		b.joining = b.Hosts.Where(Has[Admit])
		b.planEach(b.Hosts.Where(func(h *Host) bool { return h.Reset }), b.planRemoval)
		b.checkRemovals()
		b.planStore()
		b.planEndpoint()
	}
	b.planEach(b.Hosts, b.planMaintenanceEnd)
	b.preflight()
	b.planNodes()
	b.checkGroups()
	if b.provisions() {
		b.checkUnreachedNodes()
		b.noticeOldEtcd()
	}
	b.planManifests()
	for _, host := range b.Hosts {
		b.planRoutineHooks(host)
	}
	b.planSnapshot()
	return true
}

// planEach plans the hosts that aren't blocked, and blocks those for which that fails.
func (b *builder) planEach(hosts Hosts, plan func(*Host) error) {
	for _, host := range hosts {
		if host.blocked {
			continue
		}
		if err := plan(host); err != nil {
			b.block(host, err)
		}
	}
}

// planHost plans a host that is to stay.
func (b *builder) planHost(host *Host) error {
	err := b.blocker(host)
	manages := b.provisions() && host.Facts.Known()
	switch {
	case err != nil:
	case host.InMaintenance():
		b.planMaintenance(host)
		return nil
	case b.needsInstall(host):
		err = b.planInstall(host)
	case manages && host.joinInterrupted() && errors.Is(b.unmatched[host], ErrNoNode):
		err = b.planAdmission(host)
	case !b.checkNode(host):
		return nil
	case !manages:
		b.checkGate(host)
		return nil
	case host.Facts.Data.Stopped:
		b.planRejoin(host)
		b.notice(HostSubject(host.Host), "its settings can't be compared while its control plane is stopped: run apply again afterwards")
	default:
		b.planRejoin(host)
		if b.planRenewalAround(host, b.planDisruption); host.joinInterrupted() {
			err = b.planAdmission(host)
		}
	}
	if err != nil {
		return err
	}
	b.planUploads(host)
	b.planImages(host)
	b.checkService(host)
	return nil
}

// locks returns the hosts to lock. A heavy step on one controller locks all of them,
// since two runs could each keep a quorum that together they break.
func (b *builder) locks() Hosts {
	controlPlane := b.controllers.Any((*Host).Heavy)
	return b.all.Where(func(h *Host) bool { return h.Facts.Known() && (len(h.Steps) > 0 || controlPlane && h.isController()) })
}
