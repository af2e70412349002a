package phase_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func rebooting(options plan.RebootOptions, limit ...string) plan.Options {
	options.NewRound = rand.Text()
	return plan.Options{Reboot: &options, Limit: limit}
}

func TestReboot(t *testing.T) {
	names := strings.Fields("w1 w2 w3 c1 c2 c3")
	simulate(t, "takes each host through the routine", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		w.check = func(event string) {
			if name, found := strings.CutPrefix(event, "uncordon "); found {
				assert.Equal(t, w.bootID(name), w.nodes[name].Status.NodeInfo.BootID, "the old kubelet's Ready was believed")
			}
		}
		require.Equal(t, []string{"reboots 6 hosts"}, w.plan(cluster, rebooting(plan.RebootOptions{})).Consent())
		require.Empty(t, w.apply(cluster, rebooting(plan.RebootOptions{Run: "upgrade"})))
		require.Equal(t, strings.Fields("c1 c2 c3 w1 w2 w3"), w.subjects("reboot"))
		require.Equal(t, "cordon drain run reboot uncordon close", w.verbs("w2"))
		require.False(t, w.plan(cluster, plan.Options{}).Pending())
	})
	simulate(t, "works with a file that installs nothing", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		cluster.Kubeadm = nil
		require.Empty(t, w.apply(cluster, rebooting(plan.RebootOptions{})))
		require.Len(t, w.subjects("reboot"), 6)
	})
	simulate(t, "only where it is needed", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		w.machines["w1"].boot.wanted, w.machines["w2"].boot.wantedAfterPatch = true, true
		require.Empty(t, w.apply(cluster, rebooting(plan.RebootOptions{IfNeeded: true})))
		require.Equal(t, []string{"w1"}, w.subjects("cordon"))
		require.False(t, w.plan(cluster, rebooting(plan.RebootOptions{IfNeeded: true})).Pending())
		require.Empty(t, w.apply(cluster, rebooting(plan.RebootOptions{IfNeeded: true, Run: "upgrade"})))
		require.Equal(t, []string{"w1", "w2"}, w.subjects("reboot"))
		require.Equal(t, "cordon drain run skip uncordon close", w.verbs("w3"))
	})
	simulate(t, "stops at a host that stays off", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		w.machines["w2"].boot.staysOff = true
		require.Contains(t, w.apply(cluster, rebooting(plan.RebootOptions{})), "host w2: roll workers: it didn't come back")
		require.Contains(t, w.apply(cluster, rebooting(plan.RebootOptions{})), "host w2: connect")
		require.Contains(t, w.apply(cluster, rebooting(plan.RebootOptions{}, "w3")), "not Ready already (host w2)")
		require.Empty(t, w.verbs("w3"))
		require.Empty(t, w.apply(cluster, rebooting(plan.RebootOptions{}, "!w2")))
		require.Equal(t, strings.Fields("c1 c2 c3 w1 w2 w3"), w.subjects("reboot"))
		require.True(t, w.nodes["w2"].Spec.Unschedulable)
	})
	simulate(t, "stops at a command that fails, and another command starts a new round", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		w.failOn("run c2")
		require.Contains(t, w.apply(cluster, rebooting(plan.RebootOptions{Run: "one"})), "host c2: roll controllers: --run")
		require.Equal(t, []string{"c1"}, w.subjects("reboot"))
		require.Equal(t, []string{"reboots 5 hosts"}, w.plan(cluster, rebooting(plan.RebootOptions{Run: "one"})).Consent())
		require.Equal(t, []string{"reboots 6 hosts"}, w.plan(cluster, rebooting(plan.RebootOptions{Run: "two"})).Consent())
	})
	// interrupted stops a round after the controllers, with w1 drained.
	interrupted := func(t *testing.T) (*world, *config.Cluster, plan.Options) {
		w, cluster := running(t, newVersion, names...)
		w.failOn("reboot w1")
		require.NotEmpty(t, w.apply(cluster, rebooting(plan.RebootOptions{})))
		w.failOn()
		return w, cluster, rebooting(plan.RebootOptions{})
	}
	simulate(t, "a turn counts for three days", func(t *testing.T) {
		w, cluster, again := interrupted(t)
		time.Sleep(71 * time.Hour)
		require.Equal(t, []string{"reboots 3 hosts"}, w.plan(cluster, again).Consent())
		require.Contains(t, fmt.Sprint(w.plan(cluster, again).Notices), "doesn't reboot host c1 and 2 others again")
		time.Sleep(2 * time.Hour)
		require.Equal(t, []string{"reboots 6 hosts"}, w.plan(cluster, again).Consent())
	})
	simulate(t, "a host that asks for another reboot gets another turn", func(t *testing.T) {
		w, cluster, again := interrupted(t)
		w.machines["c2"].boot.wanted = true
		require.Empty(t, w.apply(cluster, again))
		require.Equal(t, strings.Fields("c1 c2 c3 c2 w1 w2 w3"), w.subjects("reboot"))
	})
	simulate(t, "a Node that someone uncordoned is drained again", func(t *testing.T) {
		w, cluster, again := interrupted(t)
		w.nodes["w1"].Spec.Unschedulable, w.nodes["w2"].Spec.Unschedulable = false, true
		require.Empty(t, w.apply(cluster, again))
		require.Equal(t, "cordon drain cordon drain reboot uncordon close", w.verbs("w1"))
		require.True(t, w.nodes["w2"].Spec.Unschedulable, "someone else's cordon stays")
	})
	simulate(t, "a host that someone else rebooted is only uncordoned, if it needs no more", func(t *testing.T) {
		w, cluster, _ := interrupted(t)
		w.powerOn("w1")
		require.Empty(t, w.apply(cluster, rebooting(plan.RebootOptions{IfNeeded: true})))
		require.Equal(t, "cordon drain uncordon", w.verbs("w1"))
	})
	simulate(t, "leaves an unfinished restart to apply", func(t *testing.T) {
		w, cluster, again := interrupted(t)
		w.machines["w1"].restarting, w.machines["w2"].restarting = true, true
		require.Empty(t, w.apply(cluster, rebooting(plan.RebootOptions{IfNeeded: true})))
		require.Empty(t, w.apply(cluster, again))
		require.Equal(t, []string{"restarts 2 hosts"}, w.plan(cluster, plan.Options{}).Consent())
	})
	simulate(t, "keeps its ID from one plan to the next", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		id := func(run string) string {
			id, err := w.plan(cluster, rebooting(plan.RebootOptions{Run: run})).Identify(w.allNodes(), func(string) (string, error) { return "", nil })
			require.NoError(t, err)
			return id
		}
		first := id("one")
		time.Sleep(time.Hour)
		require.Equal(t, first, id("one"))
		require.NotEqual(t, first, id("two"))
	})
	simulate(t, "goes by the Nodes where it can't ask etcd", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		cluster.Kubeadm = nil
		failures := func() string {
			options := rebooting(plan.RebootOptions{}, "c1")
			snapshot := w.observe(cluster, options)
			for _, facts := range snapshot.Hosts {
				facts.Controller = false // The probe can't tell on another distribution.
			}
			return fmt.Sprint(plan.Build(cluster, snapshot, options).Failures)
		}
		require.Equal(t, "[]", failures())
		w.machines["c3"].neverReady = true
		require.Contains(t, failures(), "this controller is not Ready")
	})
	simulate(t, "refuses", func(t *testing.T) {
		w, cluster := running(t, newVersion, names...)
		require.Contains(t, w.apply(cluster, rebooting(plan.RebootOptions{OwnBootID: w.bootID("w2")})), "host w2: plan: nodectl runs on this machine")
		w.machines["c3"].down = true
		require.Contains(t, w.apply(cluster, rebooting(plan.RebootOptions{}, "c1")), "etcd member c3 is not healthy")
		cluster.Kubeadm, cluster.Hosts[3].Role = nil, ""
		require.Contains(t, w.apply(cluster, rebooting(plan.RebootOptions{}, "c1")), "it runs a control plane")
		require.Empty(t, w.events)
	})
}

// TestEachHostRebootsOnceInARound kills or fails runs at random changes, and runs again until one succeeds.
func TestEachHostRebootsOnceInARound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			names := slices.Concat(strings.Fields("c1 c2 c3"), strings.Fields("w1 w2 w3 w4")[:rapid.IntRange(0, 4).Draw(t, "workers")])
			w, cluster := running(t, newVersion, names...)
			cluster.Options.Concurrency.WorkerDisruptionPercent = 50
			w.check = func(string) {
				assert.True(t, w.hasQuorum(), w.events)
				out := slices.DeleteFunc(slices.Clone(names[3:]), func(name string) bool { return !w.nodes[name].Spec.Unschedulable && !w.machines[name].down })
				assert.LessOrEqual(t, len(out), max(1, len(names[3:])/2), w.events)
			}
			for round := 1; round <= 2; round++ {
				for open, runs := true, 1; open; runs++ {
					ctx, kill := context.WithCancel(context.Background())
					if injectFault(t, w, kill); runs > 4 {
						w.failOn()
					}
					p := w.plan(cluster, rebooting(plan.RebootOptions{Run: "upgrade"}))
					require.Empty(t, p.Failures, w.events)
					w.execute(ctx, p)
					kill()
					time.Sleep(time.Minute)
					w.mu.Lock()
					open = slices.ContainsFunc(names, func(name string) bool { return w.machines[name].boot.note.Open || w.machines[name].boot.count < round })
					w.mu.Unlock()
				}
				for _, name := range names {
					require.Equal(t, round, w.machines[name].boot.count, fmt.Sprint(name, w.events))
					require.False(t, w.nodes[name].Spec.Unschedulable, w.events)
				}
			}
		})
	})
}
