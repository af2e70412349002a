package phase_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

func (h simHost) CheckUpgrade(ctx context.Context, _ distro.Job) error {
	return h.do(ctx, "check", func() {}, nil)
}

func TestAFailedUpgradeCheckDrainsNothing(t *testing.T) {
	for _, failing := range []string{"c1", "c3", "w2"} {
		simulate(t, failing, func(t *testing.T) {
			names := []string{"c1", "c2", "c3", "w1", "w2"}
			w, _ := running(t, oldVersion, names...)
			w.checksUpgrades = true
			w.failOn("check " + failing)
			require.Contains(t, w.apply(file(t, newVersion, names...), plan.Options{}), "host "+failing+": check upgrade: injected")
			require.Empty(t, w.subjects("cordon"))
			require.Empty(t, w.subjects("upgrade-first"))
		})
	}
	simulate(t, "a hook may put the host right first", func(t *testing.T) {
		w, _ := running(t, oldVersion, "c1", "w1")
		w.checksUpgrades = true
		cluster := file(t, newVersion, "c1", "w1")
		cluster.Hosts[1].Hooks.Upgrade.Before = []string{"true"}
		w.failOn("check w1")
		require.Contains(t, w.apply(cluster, plan.Options{}), "host w1: roll workers: injected")
		require.Equal(t, []string{"w1"}, w.subjects("upgrade.before"))
		require.NotContains(t, w.subjects("cordon"), "w1")
	})
}

func TestAControllerThatIsRolledBackIsUncordoned(t *testing.T) {
	simulate(t, "upgrade", func(t *testing.T) {
		names := []string{"c1", "c2", "c3"}
		w, _ := running(t, oldVersion, names...)
		w.failOn("upgrade c2")
		require.Contains(t, w.apply(file(t, newVersion, names...), plan.Options{}), "injected fault\nthe host has its old settings again")
		require.Equal(t, []string{"c1", "c2"}, w.subjects("cordon"))
		require.Equal(t, []string{"c1", "c2"}, w.subjects("uncordon"))
	})
}
