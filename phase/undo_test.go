package phase_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/plan"
)

func TestABadSettingReachesOneHostAndIsUndone(t *testing.T) {
	simulate(t, "restart", func(t *testing.T) {
		w, cluster := running(t, oldVersion, "c1", "w1", "w2", "w3")
		cluster.Options.Concurrency.WorkerDisruptionPercent = 100
		for _, name := range []string{"w1", "w2", "w3"} {
			w.machines[name].drifted = true
		}
		w.failOn("restart w1", "restart w2", "restart w3")
		require.Contains(t, w.apply(cluster, plan.Options{}), "host w1: roll workers: injected fault\nthe host has its old settings again")
		require.Equal(t, []string{"w1"}, w.subjects("undo"))
		require.False(t, w.machines["w1"].down || w.machines["w1"].restarting)
	})
	simulate(t, "an upgrade is not undone", func(t *testing.T) {
		w, _ := running(t, oldVersion, "c1", "w1")
		w.failOn("upgrade w1")
		require.Contains(t, w.apply(file(t, newVersion, "c1", "w1"), plan.Options{}), "injected")
		require.Empty(t, w.subjects("undo"))
	})
}
