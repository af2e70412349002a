package phase_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func inMaintenance(cluster *config.Cluster, names ...string) *config.Cluster {
	for _, host := range cluster.Hosts {
		host.Maintenance = strings.Contains(strings.Join(names, " "), host.Name)
	}
	return cluster
}

func (w *world) switchOff(name string) { w.machines[name].down, w.machines[name].silent = true, true }

func TestMaintenance(t *testing.T) {
	names := strings.Fields("c1 c2 c3 w1 w2")
	simulate(t, "lasts until the line goes, with the host off meanwhile", func(t *testing.T) {
		w, cluster := running(t, oldVersion, names...)
		require.Equal(t, []string{"puts 1 host into maintenance"}, w.plan(inMaintenance(cluster, "w1"), plan.Options{}).Consent())
		require.Empty(t, w.apply(cluster, plan.Options{}))
		require.Equal(t, "cordon drain patch", w.verbs("w1"))
		require.False(t, w.plan(cluster, plan.Options{}).Pending())

		w.switchOff("w1")
		delete(w.nodes["w1"].Labels, "c")
		cluster = inMaintenance(file(t, newVersion, names...), "w1")
		require.Empty(t, w.apply(cluster, plan.Options{}))
		require.Empty(t, w.apply(cluster, rebooting(plan.RebootOptions{})))
		require.Equal(t, "d", w.nodes["w1"].Labels["c"])
		require.NotContains(t, w.subjects("upgrade"), "w1")

		require.Contains(t, w.apply(inMaintenance(cluster), plan.Options{}), "host w1: connect")
		require.True(t, w.nodes["w1"].Spec.Unschedulable)
		w.powerOn("w1")
		require.Empty(t, w.apply(cluster, plan.Options{}))
		require.Equal(t, newVersion, w.machines["w1"].version)
		require.False(t, w.nodes["w1"].Spec.Unschedulable)
		require.NotContains(t, w.nodes["w1"].Annotations, plan.MaintenanceKey)
		require.False(t, w.plan(cluster, plan.Options{}).Pending())
	})
	simulate(t, "keeps someone else's cordon, and another file's maintenance", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		w.nodes["w1"].Spec.Unschedulable, cluster.Options.Drain.Enabled = true, false
		require.Empty(t, w.apply(inMaintenance(cluster, "w1", "w2"), plan.Options{}))
		other := file(t, newVersion, names...)
		other.Name = "other"
		require.Empty(t, w.plan(other, plan.Options{}).PendingHosts())
		require.Empty(t, w.apply(inMaintenance(cluster), plan.Options{}))
		require.True(t, w.nodes["w1"].Spec.Unschedulable)
		require.False(t, w.nodes["w2"].Spec.Unschedulable)
	})
	simulate(t, "drains again after a kill, an uncordon, or a time without a kubelet", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		ctx, kill := context.WithCancel(t.Context())
		w.check = func(string) { kill() }
		w.execute(ctx, w.plan(inMaintenance(cluster, "w1"), plan.Options{}))
		require.Empty(t, w.apply(cluster, plan.Options{}))
		w.nodes["w1"].Spec.Unschedulable = false
		require.Empty(t, w.apply(cluster, plan.Options{}))
		w.switchOff("w2")
		require.Empty(t, w.apply(inMaintenance(cluster, "w1", "w2"), plan.Options{}))
		require.True(t, w.nodes["w2"].Spec.Unschedulable)
		w.machines["w2"].down, w.machines["w2"].silent = false, false
		require.Empty(t, w.apply(cluster, plan.Options{}))
		require.Equal(t, strings.Fields("w1 w1 w2"), w.subjects("drain"))
	})
	simulate(t, "counts as down for the quorum", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		require.Empty(t, w.apply(inMaintenance(cluster, "c3"), plan.Options{}))
		require.Contains(t, w.apply(cluster, rebooting(plan.RebootOptions{})), "etcd would lose its quorum")
		cluster.Hosts[1].Reset = true
		require.Contains(t, w.apply(cluster, plan.Options{}), "etcd would lose its quorum")

		w, cluster = running(t, newVersion, strings.Fields("c1 c2 c3 c4 c5")...)
		w.switchOff("c3")
		require.Empty(t, w.apply(inMaintenance(cluster, "c3"), rebooting(plan.RebootOptions{})))
		require.Len(t, w.subjects("reboot"), 4)
	})
}
