package phase_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodectl/nodectl/internal/plan"
)

func rebooting(options plan.RebootOptions, limit ...string) plan.Options {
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

// injectFault fails a random change, or kills the run there.
func injectFault(t *rapid.T, w *world, kill func()) {
	left, kills := rapid.IntRange(0, 40).Draw(t, "changes before the fault"), rapid.Bool().Draw(t, "kill")
	w.fault = func(string) error {
		switch left--; {
		case left != -1:
		case kills:
			kill() // The change that has begun runs to its end.
		default:
			return errInjected
		}
		return nil
	}
}
