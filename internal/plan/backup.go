package plan

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/nodectl/nodectl/config"
)

// SnapshotDir is where a controller keeps the backups that runs make before a dangerous step.
const SnapshotDir = "/var/lib/nodectl/snapshots"

// KeptSnapshots is how many of those a controller keeps.
const KeptSnapshots = 5

// EncryptionFlag is the API server's flag for the keys that encrypt data in etcd.
const EncryptionFlag = "encryption-provider-config"

// Backup describes an archive that was read whole and found intact.
type Backup struct {
	Path    string `id:"source"`
	Created time.Time
	Age     time.Duration `id:"-"`
	// Version is empty if the archive doesn't say.
	ClusterID, Distro, Version string
	// HasDatabase is also set for a database that is not etcd's.
	HasEtcd, HasDatabase, HasCAKey bool
	// APIFiles are the API server's flags whose files it holds.
	APIFiles []string
}

// Datastore says where a controller keeps the cluster's data.
type Datastore uint8

// The kinds of datastore. The zero value is for a host that is no controller, or that wasn't asked.
const (
	LocalEtcd Datastore = iota + 1
	// OtherDatastore is an external etcd, or another database.
	OtherDatastore
)

// DataFacts is what a controller reported about its copy of the cluster's data.
type DataFacts struct {
	Store Datastore
	// EtcdID identifies the etcd cluster that its member is in. It is empty if the member didn't answer.
	EtcdID         string
	EtcdVersion    string
	Revision, Size int64
	// Stopped is set if a restore has stopped its control plane, and SetAside if that has also moved its data away.
	Stopped, SetAside bool
	// APIFiles are the paths of the files that its API server reads, or will read, by flag.
	APIFiles map[string]string
	// UpgradeCopies is the pattern of the copies of etcd's data that the distribution's upgrades leave behind, if they do.
	UpgradeCopies string
}

func (h *Host) hasLocalEtcd() bool { return h.RunsControlPlane() && h.Facts.Data.Store == LocalEtcd }
func (h *Host) etcdAnswers() bool  { return h.hasLocalEtcd() && h.Facts.Data.EtcdID != "" }

// SendBackup streams a backup from the controller to the user.
type SendBackup struct{}

func (SendBackup) spec(*Host) Spec {
	return Spec{Kind: "backup", Main: true, Lines: []Line{line("", "send a backup")}, Unasked: true, Light: true}
}

// planBackup picks the controller that sends the backup.
func (b *builder) planBackup() {
	b.checkOneCluster()
	b.checkOneEtcd()
	sources := b.backupSources()
	if len(sources) == 0 {
		sources = b.controllers.Where(func(h *Host) bool { return h.RunsControlPlane() && h.Facts.Data.Store == OtherDatastore })
	}
	if len(sources) == 0 {
		b.Refuse("", errors.New("no controller in the file has an etcd that answers, so there is nothing to back up; if etcd has lost its quorum, run nodectl restore --from-host"))
		return
	}
	source := sources[0]
	if err := errors.Join(source.Facts.Blocking(BlocksAll)...); err != nil {
		b.Refuse(HostSubject(source.Host), err)
	}
	if source.hasLocalEtcd() && !b.snapshot.Etcd.HealthyOn(source) {
		b.notice(HostSubject(source.Host), "its etcd is not healthy, so the backup may lack the last writes")
	}
	b.excuse(b.Hosts, "didn't answer, so the backup comes from another controller")
	source.hook(SaveBackup, "connect", slices.Concat(source.Hooks.Connect.Before, source.Hooks.Connect.After))
	source.hook(SaveBackup, "backup.before", source.Hooks.Backup.Before)
	source.add(SaveBackup, SendBackup{})
	source.hook(SaveBackup, "backup.after", source.Hooks.Backup.After)
}

// backupSources returns the controllers whose etcd answers: first the healthy ones, and then those with the newest data.
func (b *builder) backupSources() Hosts {
	healthy, others := b.controllers.Where((*Host).etcdAnswers).Where(b.snapshot.Etcd.HealthyOn), b.controllers.Where((*Host).etcdAnswers)
	slices.SortStableFunc(others, func(x, y *Host) int { return cmp.Compare(y.Facts.Data.Revision, x.Facts.Data.Revision) })
	return slices.Concat(healthy, others)
}

// excuse turns the failure to reach each of these hosts into a notice.
func (b *builder) excuse(hosts Hosts, message string) {
	for _, host := range hosts {
		if host.Facts != nil && !host.Facts.Known() {
			b.Failures = slices.DeleteFunc(b.Failures, func(f Failure) bool { return errors.Is(f.Err, host.Facts.Failure.Err) })
			b.notice(HostSubject(host.Host), "%s (%v)", message, host.Facts.Failure.Err)
		}
	}
}

// SaveSnapshot saves a backup on the controller itself, before the run does anything dangerous.
type SaveSnapshot struct {
	// Before names the danger, in one word.
	Before string
}

func (s SaveSnapshot) spec(*Host) Spec {
	text := line(Add, "save a snapshot of the cluster in %s before the %s, and keep the last %d", SnapshotDir, s.Before, KeptSnapshots)
	return Spec{Kind: "snapshot", Lines: []Line{text}, Unasked: true, Light: true}
}

// DeleteUpgradeCopies deletes the copies of etcd's data that upgrades have left. The snapshot takes their place.
type DeleteUpgradeCopies struct{}

func (DeleteUpgradeCopies) spec(h *Host) Spec {
	return Spec{Kind: "tidy", Lines: []Line{line(Delete, "delete the upgrades' copies of etcd's data, %s", h.Facts.Data.UpgradeCopies)}, Unasked: true, Light: true}
}

// danger names the first thing in the plan that could damage the cluster's data, if there is one.
func (b *builder) danger() string {
	for _, host := range b.controllers {
		for _, step := range host.Steps {
			if step.Endangers != "" {
				return step.Endangers
			}
		}
	}
	return ""
}

// planSnapshot runs after all other steps are planned. It prefers a controller that stays, and one that the run changes anyway.
func (b *builder) planSnapshot() {
	danger := b.danger()
	if danger == "" {
		return
	}
	usable := b.controllers.Where(func(h *Host) bool { return h.etcdAnswers() && !h.blocked })
	savers := usable.first(func(h *Host) bool { return slices.Contains(b.Hosts, h) }).
		first(b.snapshot.Etcd.HealthyOn).first(func(h *Host) bool { return !h.Reset && !Has[Remove](h) })
	switch {
	case len(savers) > 0:
	case b.controllers.Any((*Host).hasLocalEtcd):
		b.notice("", "no snapshot is saved before the %s, because no controller's etcd answers", danger)
		return
	case b.controllers.Any(func(h *Host) bool { return h.RunsControlPlane() && h.Facts.Data.Store == OtherDatastore }):
		b.notice("", "no snapshot is saved before the %s, because the controllers don't run etcd themselves: back up the datastore first", danger)
		return
	default:
		return
	}
	if savers[0].add(SaveBackup, SaveSnapshot{danger}); !slices.Contains(b.Hosts, savers[0]) {
		b.Hosts = append(b.Hosts, savers[0])
	}
	for _, host := range b.controllers {
		if Has[Upgrade](host) && host.Facts.Data.UpgradeCopies != "" {
			host.add(RollControllers, DeleteUpgradeCopies{})
		}
	}
}

// AnsweringEtcd returns the controllers whose own etcd answered the probe.
func (s Snapshot) AnsweringEtcd(cluster *config.Cluster) []*config.Host {
	return filter(cluster.Hosts, func(h *config.Host) bool { return (&Host{Facts: s.Hosts[h]}).etcdAnswers() })
}
