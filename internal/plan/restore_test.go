package plan_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// recovery is three controllers with a healthy etcd, a worker, and a backup of them.
type recovery struct {
	cluster *config.Cluster
	facts   []*plan.Facts
	etcd    plan.Etcd
	plan.Options
}

func newRecovery(t *testing.T) *recovery {
	r := &recovery{cluster: load(t, `spec: {kubeadm: {version: v1.34.3, endpoint: api.example.com}, hosts: [{role: controller, ssh: {address: a}},
		{role: controller, ssh: {address: b}}, {role: controller, ssh: {address: c}}, {role: worker, ssh: {address: w}}]}`)}
	for _, name := range []string{"a", "b", "c"} {
		facts := controller(name)
		facts.ControlPlaneVersion, facts.Data = "v1.34.3", plan.DataFacts{Store: plan.LocalEtcd, EtcdID: "1", Revision: 10}
		r.facts, r.etcd.Members = append(r.facts, facts), append(r.etcd.Members, plan.EtcdMember{ID: name, Name: name, Address: name, Healthy: true})
	}
	r.facts, r.Replace = append(r.facts, member("w")), true
	r.Backup = &plan.Backup{
		Path: "b.tgz", Created: time.Unix(0, 0), Age: 5 * time.Hour, ClusterID: "ours", Distro: "kubeadm", Version: "v1.34.1",
		HasEtcd: true, HasDatabase: true, HasCAKey: true,
	}
	return r
}

func (r *recovery) plan() *plan.Plan {
	snapshot := observe(r.cluster, nil, r.facts...)
	snapshot.Etcd = r.etcd
	return plan.Build(r.cluster, snapshot, r.Options)
}

func (r *recovery) loseQuorum() {
	r.etcd.Err = errors.New("etcd has no quorum")
	for i := range r.etcd.Members {
		r.etcd.Members[i].Healthy = false
	}
}

func (r *recovery) reimage() {
	for i, name := range []string{"a", "b", "c"} {
		r.facts[i], r.etcd = empty(name), plan.Etcd{}
		r.facts[i].Data.Store = plan.LocalEtcd
	}
}

func requireRefusals(t *testing.T, start func() *recovery, cases map[string]func(*recovery)) {
	require.Empty(t, start().plan().Failures)
	for want, change := range cases {
		r := start()
		change(r)
		p := r.plan()
		require.True(t, p.Refused, want)
		require.Contains(t, failures(p), want)
	}
}

func TestARestoreSaysWhatIsLostAndAsks(t *testing.T) {
	r := newRecovery(t)
	p := r.plan()
	require.Equal(t, []string{"restore", "rejoin", "rejoin", "reconnect"}, actions(p))
	require.Contains(t, p.Consent(), "replaces all of the cluster's data from 1 host")
	require.Contains(t, fmt.Sprint(p.Hosts[0].Steps), "lose every change to the cluster since 1970-01-01T00:00:00Z")
	require.Contains(t, fmt.Sprint(p.Notices), "the backup is 5h old")
	require.Len(t, taking[plan.SaveSnapshot](p), 1)

	r.Backup.Version = "v1.33.4" // As in the snapshot from before an upgrade.
	require.Empty(t, r.plan().Failures)
	r.reimage()
	require.Contains(t, r.plan().Consent(), "restores a backup on 1 host")
	r.Replace = false
	require.Equal(t, []string{"init", "join", "join", "reconnect"}, actions(r.plan()))
}

func TestAnUnfitRestoreIsRefused(t *testing.T) {
	requireRefusals(t, func() *recovery { return newRecovery(t) }, map[string]func(*recovery){
		"another cluster than the one that has host a": func(r *recovery) { r.Backup.ClusterID = "other" },
		"another cluster than the one that has host w": func(r *recovery) { r.reimage(); r.Backup.ClusterID = "other" },
		"has no CA certificate":                        func(r *recovery) { r.facts[0].ClusterID = "" },
		"it is of a k0s cluster":                       func(r *recovery) { r.Backup.Distro = "k0s" },
		"controllers of v1.35":                         func(r *recovery) { r.Backup.Version = "v1.35.0" },
		"controllers of v1.32":                         func(r *recovery) { r.Backup.Version = "v1.32.9" },
		"only keys and settings":                       func(r *recovery) { r.Backup.HasEtcd, r.Backup.HasDatabase = false, false },
		"not of the kind":                              func(r *recovery) { r.facts[0].Data.Store = plan.OtherDatastore },
		"lacks the CA's key":                           func(r *recovery) { r.reimage(); r.Backup.HasCAKey = false },
		"encrypted at rest":                            func(r *recovery) { r.Backup.APIFiles = []string{plan.EncryptionFlag} },
		"pass --force":                                 func(r *recovery) { r.loseQuorum(); r.facts[1] = silent() },
		"member b at b still runs":                     func(r *recovery) { r.facts[1], r.Force = silent(), true },
		"member c at elsewhere still runs":             func(r *recovery) { r.etcd.Members[2].Address = "elsewhere" },
		"wrong role":                                   func(r *recovery) { r.facts[3].Block(plan.BlocksApply, errors.New("wrong role")) },
		"must be empty":                                func(r *recovery) { r.Replace = false },
	})
}

func TestAnUnsafeRebuildIsRefused(t *testing.T) {
	requireRefusals(t, func() *recovery {
		r := newRecovery(t)
		r.loseQuorum()
		r.Backup, r.FromHost, r.facts[2] = nil, "a", silent()
		return r
	}, map[string]func(*recovery){
		"has its quorum":                 func(r *recovery) { r.etcd.Err = nil },
		"ahead of 10 on a":               func(r *recovery) { r.facts[1].Data.Revision++ },
		"may be ahead of the one on a":   func(r *recovery) { r.facts[0].Data.EtcdID = "" },
		"member c at c is alive":         func(r *recovery) { r.etcd.Members[2].Healthy = true },
		"has moved its data":             func(r *recovery) { r.facts[0].Data.SetAside = true },
		"from a host that didn't answer": func(r *recovery) { r.FromHost = "c" },
		"a controller that runs etcd":    func(r *recovery) { r.FromHost = "w" },
		"one host in the file":           func(r *recovery) { r.FromHost = "x" },
	})
}

func TestABackupComesFromAHealthyController(t *testing.T) {
	r := newRecovery(t)
	r.Backup, r.SendBackup, r.facts[0], r.etcd.Members[1].Healthy = nil, true, silent(), false
	require.Empty(t, r.plan().Failures)
	require.Equal(t, "host c", taking[plan.SendBackup](r.plan()).String())

	r.loseQuorum()
	r.facts[1].Data.Revision++
	require.Equal(t, "host b", taking[plan.SendBackup](r.plan()).String())
	require.Contains(t, fmt.Sprint(r.plan().Notices), "may lack the last writes")

	r.facts[1].Data.EtcdID = "2"
	require.Contains(t, failures(r.plan()), "the cluster is split")
	r.facts[1].Data.EtcdID, r.facts[2].Data.EtcdID = "", ""
	require.Contains(t, failures(r.plan()), "nothing to back up")
}

func TestWhichPlansSaveASnapshot(t *testing.T) {
	build := func(version, setting string, data plan.DataFacts) *plan.Plan {
		cluster := load(t, "spec: {kubeadm: {version: "+version+"}, hosts: [{role: controller, ssh: {address: a}}]}")
		facts := controller("a")
		facts.Data, facts.Settings = data, []plan.Setting{{Name: setting}}
		return plan.Build(cluster, observe(cluster, []*corev1.Node{ready(node("a"), "v1.33.4")}, facts), plan.Options{})
	}
	local := plan.DataFacts{Store: plan.LocalEtcd, EtcdID: "1", UpgradeCopies: "/copies-*"}
	require.Empty(t, taking[plan.SaveSnapshot](build("v1.33.4", "--max-pods", local)))
	reconfigured := build("v1.33.4", "file /etc/kubernetes/manifests/etcd.yaml", local)
	require.Len(t, taking[plan.SaveSnapshot](reconfigured), 1)
	require.Empty(t, taking[plan.DeleteUpgradeCopies](reconfigured))
	require.Len(t, taking[plan.DeleteUpgradeCopies](build("v1.34.3", "--max-pods", local)), 1)

	for _, store := range []plan.Datastore{plan.LocalEtcd, plan.OtherDatastore} {
		p := build("v1.34.3", "--max-pods", plan.DataFacts{Store: store, UpgradeCopies: "/copies-*"})
		require.Contains(t, fmt.Sprint(p.Notices), "no snapshot is saved before the upgrade")
		require.Empty(t, taking[plan.DeleteUpgradeCopies](p))
	}
}
