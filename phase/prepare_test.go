package phase_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/plan"
)

func (h simHost) Prepare(ctx context.Context) error { return h.do(ctx, "prepare", func() {}, nil) }

func emptyHosts(names ...string) *world {
	w := newWorld()
	for _, name := range names {
		w.machines[name] = &machine{}
	}
	return w
}

func TestANewClustersHostsArePreparedAhead(t *testing.T) {
	names := []string{"c1", "c2", "w1"}
	simulate(t, "after every download and apply.before hook, and before the cluster starts", func(t *testing.T) {
		w, cluster := emptyHosts(names...), file(t, oldVersion, names...)
		cluster.Hosts[2].Hooks.Apply.Before = []string{"true"}
		require.Empty(t, w.apply(cluster, plan.Options{}))
		require.Equal(t, "apply.before w1", w.events[3])
		require.ElementsMatch(t, []string{"prepare c1", "prepare c2", "prepare w1"}, w.events[4:7])
		require.Equal(t, "init c1", w.events[7])
	})
	simulate(t, "none if the first controller's download fails", func(t *testing.T) {
		w := emptyHosts(names...)
		w.failOn("stage c1")
		require.NotEmpty(t, w.apply(file(t, oldVersion, names...), plan.Options{}))
		require.Empty(t, w.subjects("prepare"))
	})
	simulate(t, "a worker that fails doesn't stop the others", func(t *testing.T) {
		w := emptyHosts(names...)
		w.failOn("prepare w1")
		require.Contains(t, w.apply(file(t, oldVersion, names...), plan.Options{}), "host w1: prepare: injected")
		require.Equal(t, []string{"c2"}, w.subjects("join"))
	})
	simulate(t, "not before its install.before hook, and not if that disturbs its containers", func(t *testing.T) {
		w, cluster := emptyHosts(names...), file(t, oldVersion, names...)
		cluster.Hosts[1].Hooks.Install.Before = []string{"true"}
		snapshot := w.observe(cluster, plan.Options{})
		snapshot.Hosts[cluster.Hosts[2]].RestartsRuntime = true
		require.Empty(t, w.execute(t.Context(), plan.Build(cluster, snapshot, plan.Options{})).Failures)
		require.Equal(t, []string{"c1"}, w.subjects("prepare"))
		require.Equal(t, names[1:], w.subjects("join"))
	})
}
