package phase_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func withHooks(cluster *config.Cluster) *config.Cluster {
	hook := config.Hook{Before: []string{"true"}, After: []string{"true"}}
	for _, host := range cluster.Hosts {
		host.Hooks = config.Hooks{Connect: hook, Apply: hook, Install: hook, Upgrade: hook, Reset: hook}
	}
	return cluster
}

func TestHooksRunAroundTheirSteps(t *testing.T) {
	simulate(t, "install", func(t *testing.T) {
		w, _ := running(t, oldVersion, "c1")
		w.machines["w1"] = &machine{}
		require.Empty(t, w.apply(withHooks(file(t, oldVersion, "c1", "w1")), plan.Options{}))
		require.Equal(t, "connect stage apply.before install.before join patch flags install.after apply.after", w.verbs("w1"))
		require.Equal(t, "connect apply.before token apply.after", w.verbs("c1"))
	})
	simulate(t, "upgrade", func(t *testing.T) {
		w, _ := running(t, oldVersion, "c1", "w1")
		require.Empty(t, w.apply(withHooks(file(t, newVersion, "c1", "w1")), plan.Options{}))
		require.Equal(t, "connect stage apply.before upgrade.before cordon drain upgrade back uncordon upgrade.after apply.after", w.verbs("w1"))
	})
	simulate(t, "removal and reset", func(t *testing.T) {
		w, cluster := running(t, oldVersion, "c1", "c2", "w1")
		withHooks(cluster).Hosts[1].Reset = true
		require.Empty(t, w.apply(cluster, plan.Options{}))
		require.Equal(t, "reset.before cordon drain leave wipe delete reset.after", w.verbs("c2"))

		w.events = nil
		require.Empty(t, w.apply(cluster, plan.Options{Reset: true}))
		require.Equal(t, []string{"reset.before w1", "wipe w1", "reset.after w1", "reset.before c1", "wipe c1", "reset.after c1"}, w.events)
	})
	simulate(t, "a failed hook stops its step", func(t *testing.T) {
		w, _ := running(t, oldVersion, "c1", "w1")
		w.failOn("upgrade.before c1", "reset.before w1")
		cluster := withHooks(file(t, newVersion, "c1", "w1"))
		require.Contains(t, w.apply(cluster, plan.Options{}), "host c1: roll controllers: injected")
		require.Contains(t, w.apply(cluster, plan.Options{Reset: true}), "host w1: wipe workers: injected")
		require.Empty(t, slices.Concat(w.subjects("cordon"), w.subjects("upgrade"), w.subjects("wipe")))
	})
	simulate(t, "hooks alone are no pending change", func(t *testing.T) {
		w, cluster := running(t, oldVersion, "c1")
		require.False(t, w.plan(withHooks(cluster), plan.Options{}).Pending())
	})
}

func TestDrainOptions(t *testing.T) {
	const taint = "example.com/out=1:NoExecute"
	for name, c := range map[string]struct {
		drain              bool
		evict              config.EvictTaint
		controller, worker string
	}{
		"no drain":         {false, config.EvictTaint{}, "", ""},
		"evictTaint":       {true, config.EvictTaint{Enabled: true}, "cordon drain ", "cordon+" + taint + " drain "},
		"on controllers":   {true, config.EvictTaint{Enabled: true, ControllerWorkers: true}, "cordon+" + taint + " drain ", "cordon+" + taint + " drain "},
		"taint, not drain": {false, config.EvictTaint{Enabled: true}, "", "mark+" + taint + " "},
	} {
		simulate(t, name, func(t *testing.T) {
			w, _ := running(t, oldVersion, "c1", "w1")
			cluster := file(t, newVersion, "c1", "w1")
			c.evict.Taint, c.evict.Effect, _ = strings.Cut(taint, ":")
			cluster.Options.Drain.Enabled, cluster.Options.EvictTaint = c.drain, c.evict
			shown := fmt.Sprint(w.plan(cluster, plan.Options{}).Hosts[1].Steps)
			require.Equal(t, c.drain, strings.Contains(shown, "drain its Node"))
			require.Equal(t, c.evict.Enabled, strings.Contains(shown, "taint its Node with "+taint))

			require.Empty(t, w.apply(cluster, plan.Options{}))
			require.Equal(t, "stage "+c.controller+"upgrade-first back", strings.TrimSuffix(w.verbs("c1"), " uncordon"))
			require.Equal(t, "stage "+c.worker+"upgrade back", strings.TrimSuffix(w.verbs("w1"), " uncordon"))
			for _, node := range w.nodes {
				require.Empty(t, node.Spec.Taints)
				require.False(t, node.Spec.Unschedulable)
			}
		})
	}
	simulate(t, "a failed drain leaves the Node as it was", func(t *testing.T) {
		w, _ := running(t, oldVersion, "c1", "w1", "w2")
		w.failOn("drain w1")
		require.Contains(t, w.apply(file(t, newVersion, "c1", "w1", "w2"), plan.Options{}), "host w1: roll workers")
		require.Equal(t, []string{"stage cordon uncordon", "stage"}, []string{w.verbs("w1"), w.verbs("w2")})
	})
}

func TestWorkersRollWithinTheirWindow(t *testing.T) {
	names := strings.Fields("c1 w0 w1 w2 w3 w4 w5 w6 w7 w8 w9")
	upgrade := func(t *testing.T) (*world, *config.Cluster) {
		w, _ := running(t, oldVersion, names...)
		cluster := file(t, newVersion, names...)
		cluster.Options.Concurrency.WorkerDisruptionPercent = 30
		return w, cluster
	}
	simulate(t, "three at a time", func(t *testing.T) {
		w, cluster := upgrade(t)
		most := 0
		w.check = func(string) { most = max(most, len(w.subjects("cordon"))-len(w.subjects("uncordon"))) }
		require.Empty(t, w.apply(cluster, plan.Options{}))
		require.Equal(t, 3, most)
		require.Len(t, w.subjects("upgrade"), 10)
	})
	simulate(t, "none starts after a failure", func(t *testing.T) {
		w, cluster := upgrade(t)
		w.failOn("upgrade w1", "upgrade w2", "upgrade w3")
		require.NotEmpty(t, w.apply(cluster, plan.Options{}))
		require.ElementsMatch(t, names[:5], w.subjects("cordon"))
		require.Equal(t, []string{"c1", "w0"}, w.subjects("uncordon"))
	})
}

func TestARolloutStopsAtTheFirstBrokenKubelet(t *testing.T) {
	simulate(t, "with --no-wait too", func(t *testing.T) {
		w, cluster := running(t, oldVersion, "c1", "w1", "w2", "w3")
		cluster.Options.Wait.Enabled = false
		for name, m := range w.machines {
			m.drifted = name != "c1"
		}
		w.check = func(event string) {
			if name, restarted := strings.CutPrefix(event, "restart "); restarted {
				w.machines[name].neverReady = true
			}
		}
		for range 2 {
			require.Contains(t, w.apply(cluster, plan.Options{}), "host w1: roll workers: waiting for Node w1")
		}
		require.Equal(t, []string{"w1", "w1"}, w.subjects("restart"))
	})
}

func TestNothingIsDisturbedIfAHostCannotBePrepared(t *testing.T) {
	simulate(t, "stage", func(t *testing.T) {
		w, _ := running(t, oldVersion, "c1", "w1")
		w.failOn("stage w1")
		require.Contains(t, w.apply(file(t, newVersion, "c1", "w1"), plan.Options{}), "host w1: stage")
		require.Equal(t, []string{"snapshot c1/upgrade", "stage c1"}, w.events)
	})
}

func TestAHostStaysUntilItsReplacementWorks(t *testing.T) {
	for name, arrange := range map[string]func(*world){
		"it can't be staged":     func(w *world) { w.failOn("stage w2") },
		"it fails to install":    func(w *world) { w.failOn("join w2") },
		"it doesn't answer":      func(w *world) { w.machines["w2"].silent = true },
		"it never becomes Ready": func(w *world) { w.machines["w2"].neverReady = true },
	} {
		simulate(t, name, func(t *testing.T) {
			w, _ := running(t, oldVersion, "c1", "w1")
			w.machines["w2"] = &machine{}
			arrange(w)
			cluster := file(t, oldVersion, "c1", "w1", "w2")
			cluster.Hosts[1].Reset, cluster.Options.Wait.Enabled = true, false
			require.Regexp(t, `host w1: .* not removed.* host w2 `, w.apply(cluster, plan.Options{}))
			require.Empty(t, w.verbs("w1"))
		})
	}
}

func TestARunStopsWhereItHasLostALock(t *testing.T) {
	for locked, untouched := range map[string]string{"c1": "c2", "c3": "c2", "w1": "w1"} {
		simulate(t, locked, func(t *testing.T) {
			w, _ := running(t, oldVersion, "c1", "c2", "c3", "w1")
			w.check = func(event string) {
				if event == "uncordon c1" {
					w.machines[locked].lockedByOther = true
				}
			}
			require.Contains(t, w.apply(file(t, newVersion, "c1", "c2", "c3", "w1"), plan.Options{}), "another run is changing this host")
			require.Equal(t, "stage", w.verbs(untouched))
		})
	}
}

func TestOnlyTheRunThatLocksAHostAdmitsIt(t *testing.T) {
	simulate(t, "gated", func(t *testing.T) {
		w, _ := running(t, oldVersion, "c1")
		w.machines["w1"] = &machine{}
		cluster := file(t, oldVersion, "c1", "w1")
		w.failOn("patch w1")
		require.NotEmpty(t, w.apply(cluster, plan.Options{}))
		w.failOn()

		w.machines["w1"].lockedByOther = true
		require.Contains(t, w.apply(cluster, plan.Options{}), "another run")
		labelsOnly := file(t, oldVersion, "c1", "w1")
		labelsOnly.Kubeadm = nil
		w.apply(labelsOnly, plan.Options{})
		require.True(t, plan.Gated(w.nodes["w1"]))
		require.Contains(t, w.machines["w1"].flags, plan.Gate())

		w.machines["w1"].lockedByOther = false
		require.Empty(t, w.apply(cluster, plan.Options{}))
		require.False(t, plan.Gated(w.nodes["w1"]))
	})
}
