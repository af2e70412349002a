package phase_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/archive"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/phase"
)

// restoreState is what a restore has done to a machine.
type restoreState struct{ staged, stopped, setAside, learns bool }

// history is what happened to the cluster's data.
type history struct {
	// backedUp holds the Nodes in the backup.
	backedUp map[string]*corev1.Node
	// restores counts how often the data was replaced, and kept lists the machines whose old data is on their disk.
	restores int
	kept     []string
}

func (w *world) Datastore(entry *config.Host) phase.Datastore { return simData{simHost{w, entry}} }

// backUp returns a backup of the world as it is.
func (w *world) backUp(version string) *plan.Backup {
	w.backedUp = map[string]*corev1.Node{}
	for name, node := range w.nodes {
		w.backedUp[name] = node.DeepCopy()
	}
	return &plan.Backup{Path: "backup", ClusterID: "ours", Distro: "kubeadm", Version: version, HasEtcd: true, HasDatabase: true, HasCAKey: true}
}

func (w *world) restoreNodes() {
	clear(w.nodes)
	for name, node := range w.backedUp {
		w.nodes[name] = node.DeepCopy()
	}
	w.restores++
}

func (w *world) dataFacts(name string) plan.DataFacts {
	m := w.machines[name]
	facts := plan.DataFacts{Store: plan.LocalEtcd, Stopped: m.restore.stopped, SetAside: m.restore.setAside}
	if m.controller && m.state == plan.Member && !m.down && (w.isMember(name) || m.restore.learns) {
		facts.EtcdID = "etcd"
	}
	return facts
}

// observeData stands in for the probe before a backup or a restore.
func (w *world) observeData(cluster *config.Cluster) plan.Snapshot {
	snapshot := plan.Snapshot{Hosts: map[*config.Host]*plan.Facts{}, Version: cluster.Version(), NodesErr: errors.New("not read")}
	for _, entry := range cluster.Hosts {
		snapshot.Hosts[entry] = w.facts(entry)
	}
	snapshot.Etcd = w.Etcd(context.Background(), snapshot.AnsweringEtcd(cluster))
	return snapshot
}

func (h simHost) RestartKubelet(ctx context.Context) (time.Time, error) {
	return time.Time{}, h.do(ctx, "reconnect", func() { h.register(h.entry.Name) }, nil)
}

// simData is a controller's etcd.
type simData struct{ simHost }

func (d simData) Backup(ctx context.Context, _ io.Writer) error {
	return d.do(ctx, "backup", func() {}, nil)
}

func (d simData) SaveSnapshot(ctx context.Context, before string) (string, error) {
	return "path", d.change(ctx, fmt.Sprintf("snapshot %s/%s", d.entry.Name, before), func() {}, nil)
}

func (d simData) DeleteUpgradeCopies(ctx context.Context) error {
	return d.do(ctx, "tidy", func() {}, nil)
}

func (d simData) Stage(ctx context.Context, _ *archive.File) (string, error) {
	return d.entry.Name, d.do(ctx, "stage-restore", func() { d.machine().restore.staged = true }, nil)
}

func (d simData) PutAPIFiles(ctx context.Context, _ *archive.File, _ map[string]string) error {
	return d.do(ctx, "api-files", func() {}, nil)
}

func (d simData) Stop(ctx context.Context, keepData bool) error {
	m := d.machine()
	return d.do(ctx, "stop", func() {
		m.down, m.restore.stopped, m.restore.learns = true, true, false
		m.restore.setAside = m.restore.setAside || !keepData
		d.kept = append(d.kept, d.entry.Name)
	}, func() { m.restore.stopped = true })
}

func (d simData) StartAlone(ctx context.Context, fromBackup bool) (time.Time, error) {
	m := d.machine()
	if !m.restore.staged || m.restore.setAside != fromBackup {
		return time.Time{}, errors.New("it has no data to start from")
	}
	return time.Time{}, d.do(ctx, "start-alone", func() {
		if m.down, m.restore, d.members = false, (restoreState{}), nil; fromBackup {
			d.restoreNodes()
		}
		d.addMember(d.entry.Name)
		d.register(d.entry.Name)
	}, nil)
}

// AddLearner adds no member here, since a learner doesn't count for quorum.
func (d simData) AddLearner(ctx context.Context, peer string) (host.EtcdLearner, error) {
	if !d.hasQuorum() || d.isMember(peer) {
		return host.EtcdLearner{}, errors.New("etcd refuses the learner")
	}
	return host.EtcdLearner{ID: peer}, d.change(ctx, "add-learner "+peer, func() {}, nil)
}

func (d simData) StartLearner(ctx context.Context, _ host.EtcdLearner) (time.Time, error) {
	m := d.machine()
	if !m.restore.setAside {
		return time.Time{}, errors.New("it still has its old data")
	}
	return time.Time{}, d.do(ctx, "start-learner", func() {
		m.down, m.restore.learns = false, true
		d.register(d.entry.Name)
	}, nil)
}

func (d simData) Promote(ctx context.Context, learner host.EtcdLearner) error {
	return d.change(ctx, "promote "+learner.ID, func() { d.addMember(learner.ID) }, nil)
}

func (d simData) AwaitAPI(ctx context.Context) error {
	return d.do(ctx, "serve", func() { d.machine().restore = restoreState{} }, nil)
}

// before reports whether all events with the first verb came before any with the second.
func (w *world) before(first, second string) bool {
	at := slices.IndexFunc(w.events, func(event string) bool { return verbOf(event) == second })
	return at < 0 || !slices.ContainsFunc(w.events[at:], func(event string) bool { return verbOf(event) == first })
}

func verbOf(event string) (verb string) {
	_, _ = fmt.Sscan(event, &verb)
	return verb
}
