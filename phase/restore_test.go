package phase_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestASnapshotComesBeforeDanger(t *testing.T) {
	simulate(t, "an upgrade", func(t *testing.T) {
		w, _ := running(t, oldVersion, "c1", "c2", "w1")
		w.failOn("snapshot c1/upgrade")
		require.Contains(t, w.apply(file(t, newVersion, "c1", "c2", "w1"), plan.Options{}), "no snapshot could be saved")
		require.Empty(t, w.events)
		w.failOn()
		require.Empty(t, w.apply(file(t, newVersion, "c1", "c2", "w1"), plan.Options{}))
		require.Equal(t, "snapshot c1/upgrade", w.events[0])
		require.Len(t, w.subjects("snapshot"), 1)
	})
	simulate(t, "a removal saves it on a controller that stays, also outside the limit", func(t *testing.T) {
		w, cluster := running(t, oldVersion, "c1", "c2", "w1")
		require.Empty(t, w.apply(cluster, plan.Options{Reset: true, Limit: plan.Limit{"w1"}}))
		require.Empty(t, w.subjects("snapshot"))
		w.events = nil
		require.Empty(t, w.apply(cluster, plan.Options{Reset: true, Limit: plan.Limit{"c1"}}))
		require.Equal(t, "snapshot c2/removal", w.events[0])
	})
	simulate(t, "a dead controller can still be removed", func(t *testing.T) {
		w, cluster := running(t, oldVersion, "c1", "c2", "c3")
		w.machines["c1"].down, w.machines["c1"].silent, cluster.Hosts[0].Reset = true, true, true
		require.Empty(t, w.apply(cluster, plan.Options{Force: true}))
		require.Equal(t, []string{"snapshot c2/removal", "leave c1", "delete c1"}, w.events)
	})
}

// interruptEach runs a scenario with a kill, and with a failure, at each of its changes in turn.
// The scenario gets a function that makes the troubled run, and must then finish the work.
func interruptEach(t *testing.T, scenario func(t *testing.T, troubled func(*world, *config.Cluster, plan.Options))) {
	for at, reached := 0, true; reached && !t.Failed(); at++ {
		reached = false
		for _, kills := range []bool{true, false} {
			simulate(t, fmt.Sprint("change ", at, " kill ", kills), func(t *testing.T) {
				scenario(t, func(w *world, cluster *config.Cluster, options plan.Options) {
					ctx, kill := context.WithCancel(t.Context())
					defer kill()
					left := at
					w.fault = func(string) error {
						if left--; left != -1 {
							return nil
						}
						if reached = true; kills {
							kill()
							return nil
						}
						return errInjected
					}
					p := w.plan(cluster, options)
					require.False(t, p.Refused, p.Failures)
					w.execute(ctx, p)
					w.failOn()
				})
			})
		}
		require.True(t, reached || at > 5, "the scenario made hardly any change")
	}
}

func requireWhole(t *testing.T, w *world, cluster *config.Cluster) {
	p := w.plan(cluster, plan.Options{})
	require.Empty(t, p.Failures, w.events)
	require.False(t, p.Pending(), w.events)
	require.Len(t, w.nodes, len(cluster.Hosts))
	for _, entry := range cluster.Hosts {
		require.Equal(t, entry.Role.IsController(), w.isMember(entry.Name), w.events)
		require.True(t, plan.Ready(w.node(entry.Name)))
		require.Equal(t, "d", w.nodes[entry.Name].Labels["c"])
	}
}

func TestAnInterruptedRestoreFinishesOnTheNextRun(t *testing.T) {
	for name, reimaged := range map[string][]string{"running": nil, "mixed": {"c1"}, "fresh": {"c1", "c2", "c3"}} {
		t.Run(name, func(t *testing.T) {
			interruptEach(t, func(t *testing.T, troubled func(*world, *config.Cluster, plan.Options)) {
				// The backup has a controller that is gone, lacks a worker, and lacks a label.
				w, _ := running(t, oldVersion, "c0", "c1", "c2", "w1")
				delete(w.nodes["w1"].Labels, "c")
				options := plan.Options{Backup: w.backUp(oldVersion), Replace: true}
				w.machines["c3"], w.machines["w2"] = &machine{}, &machine{}
				cluster := file(t, oldVersion, "c0", "c1", "c2", "c3", "w1", "w2")
				cluster.Hosts[0].Reset = true
				require.Empty(t, w.apply(cluster, plan.Options{}))
				cluster.Hosts, w.events = cluster.Hosts[1:], nil
				for _, name := range reimaged {
					w.machines[name] = &machine{}
				}

				troubled(w, cluster, options)
				require.True(t, w.before("snapshot", "stop") && w.before("stop", "init"), w.events)
				if w.restores == 0 && !w.hasQuorum() && len(reimaged) == 0 {
					require.Contains(t, w.apply(cluster, plan.Options{}), "run that restore again")
				}
				require.Empty(t, w.apply(cluster, options), w.events)
				if w.plan(cluster, plan.Options{}).Pending() {
					require.NotEmpty(t, reimaged, "only a join may be left unfinished: %v", w.events)
					require.Empty(t, w.apply(cluster, plan.Options{}))
				}
				requireWhole(t, w, cluster)
				require.NotZero(t, w.restores)
				require.NotContains(t, w.verbs("w1")+w.verbs("w2"), "wipe")
				for _, name := range []string{"c1", "c2", "c3"} {
					require.True(t, slices.Contains(reimaged, name) || slices.Contains(w.kept, name), name)
				}
			})
		})
	}
}

func TestLostQuorumIsRecoveredFromOneHost(t *testing.T) {
	interruptEach(t, func(t *testing.T, troubled func(*world, *config.Cluster, plan.Options)) {
		w, cluster := running(t, oldVersion, "c1", "c2", "c3", "w1")
		w.machines["c1"].down, w.machines["c3"].down, w.machines["c3"].silent = true, true, true
		options := plan.Options{FromHost: "c2"}
		troubled(w, cluster, options)
		if !w.hasQuorum() {
			require.Empty(t, w.apply(cluster, options))
		}
		require.Contains(t, w.apply(cluster, options), "has its quorum")
		require.Zero(t, w.restores)

		w.machines["c3"].silent = false
		require.Contains(t, fmt.Sprint(w.plan(cluster, plan.Options{}).Consent()), "to etcd again")
		require.Empty(t, w.apply(cluster, plan.Options{}))
		requireWhole(t, w, cluster)
		require.Empty(t, w.subjects("wipe"))
	})
}
