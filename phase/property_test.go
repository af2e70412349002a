package phase_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// TestAnyFleetSurvivesAnyFault runs the planner and the executor over random fleets and files.
// The first runs have wrong roles, silent hosts, hosts in maintenance, and a failure or a kill at a random change. The last has none of that.
func TestAnyFleetSurvivesAnyFault(t *testing.T) {
	seen := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			w, names := drawWorld(t)
			version, leaving := rapid.SampledFrom([]string{oldVersion, newVersion}).Draw(t, "version"), drawLeaving(t, w, names)
			declared := func() *config.Cluster {
				cluster := file(t, version, names...)
				for _, host := range cluster.Hosts {
					host.Reset = leaving[host.Name]
				}
				return cluster
			}
			for range rapid.IntRange(1, 3).Draw(t, "troubled runs") {
				troubledRun(t, w, declared())
			}
			for _, m := range w.machines {
				m.silent = false
			}
			w.fault = func(string) error { return nil }
			// No controller may leave while etcd needs it in place of one that is down, so the user brings that one back first.
			for _, name := range names {
				if m := w.machines[name]; m.controller && m.down && !leaving[name] && strings.Contains(fmt.Sprint(w.plan(declared(), plan.Options{}).Failures), "would lose its quorum") {
					require.Empty(t, w.apply(declared(), plan.Options{Limit: plan.Limit{name}}), w.events)
				}
			}
			p := w.plan(declared(), plan.Options{})
			require.Empty(t, p.Failures, w.events)
			w.guard(t, p)
			require.Empty(t, w.execute(context.Background(), p).Failures, w.events)
			requireConverged(t, w, declared())
			for _, event := range w.events {
				seen[strings.Fields(event)[0]]++
			}
		})
	})
	for verb := range strings.FieldsSeq("init join snapshot upgrade-first upgrade restart drain uncordon leave wipe delete") {
		require.Greater(t, seen[verb], 20, "the random fleets must reach %s", verb)
	}
}

func chance(t *rapid.T, label string, oneIn int) bool {
	return rapid.IntRange(1, oneIn).Draw(t, label) == oneIn
}

// drawWorld returns empty hosts, or a cluster that has a quorum beside some empty, re-imaged or drifted hosts.
func drawWorld(t *rapid.T) (w *world, names []string) {
	w, built := newWorld(), !chance(t, "no cluster", 6)
	for i := range rapid.IntRange(1, 5).Draw(t, "controllers") {
		names = append(names, fmt.Sprint("c", i))
	}
	for i := range rapid.IntRange(0, 4).Draw(t, "workers") {
		names = append(names, fmt.Sprint("w", i))
	}
	for i, name := range names {
		if w.machines[name] = (&machine{}); built && (i == 0 || !chance(t, "new", 4)) {
			w.add(name, name[0] == 'c', oldVersion).drifted = chance(t, "drifted", 4)
		}
	}
	if name := rapid.SampledFrom(names).Draw(t, "re-imaged"); built && chance(t, "re-imaging", 3) {
		before := w.machines[name]
		if w.machines[name] = (&machine{}); !w.hasQuorum() {
			w.machines[name] = before
		}
	}
	return w, names
}

// drawLeaving picks the hosts with reset: true. One working controller stays.
func drawLeaving(t *rapid.T, w *world, names []string) map[string]bool {
	leaving := map[string]bool{}
	stays := max(0, slices.IndexFunc(names, func(name string) bool { return w.machines[name].controller }))
	for i, name := range names {
		leaving[name] = i != stays && chance(t, "leaves", 4)
	}
	return leaving
}

func troubledRun(t *rapid.T, w *world, cluster *config.Cluster) {
	options := plan.Options{Force: chance(t, "force", 3)}
	for _, host := range cluster.Hosts {
		m := w.machines[host.Name]
		m.silent, host.Maintenance = chance(t, "silent", 8), chance(t, "in maintenance", 12)
		// An empty host in a wrong role would just be installed in it.
		if m.state != plan.Empty && chance(t, "wrong role", 8) {
			host.Role = map[config.Role]config.Role{config.Worker: config.Controller, config.Controller: config.Worker}[host.Role]
		}
		if chance(t, "in the limit", 10) {
			options.Limit = append(options.Limit, host.Name)
		}
	}
	// reset --limit, of hosts that are to leave anyway.
	options.Reset = len(options.Limit) > 0 && chance(t, "reset", 2) &&
		!slices.ContainsFunc(cluster.Hosts, func(h *config.Host) bool { return slices.Contains(options.Limit, h.Name) && !h.Reset })

	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	injectFault(t, w, kill)
	p := w.plan(cluster, options)
	// The user says yes to everything, except to a new cluster beside hosts that weren't checked.
	if !p.Refused && !strings.Contains(fmt.Sprint(p.Consent()), "starts a new cluster") {
		w.guard(t, p)
		w.execute(ctx, p)
	}
}

// guard checks the safety rules after each change that a plan makes.
func (w *world) guard(t *rapid.T, p *plan.Plan) {
	hadCluster, wasReady, began := len(w.members) > 0, map[string]bool{}, len(w.events)
	for _, node := range w.allNodes() {
		wasReady[node.Name] = plan.Ready(node)
	}
	planned := func(name, word string) bool {
		return p.Hosts.Any(func(h *plan.Host) bool {
			return h.Name == name && h.AnyStep(func(s plan.Step) bool { return strings.Contains(fmt.Sprint(s.Lines), word) })
		})
	}
	w.check = func(event string) {
		verb, name, _ := strings.Cut(event, " ")
		assert.True(t, !hadCluster || w.hasQuorum(), "quorum was lost: %v", w.events)
		if p.Hosts.Any(func(h *plan.Host) bool { return h.Name == name && h.InMaintenance() }) {
			assert.NotContains(t, []string{"init", "join", "upgrade", "upgrade-first", "restart"}, verb, "it is in maintenance: %v", w.events)
		}
		switch verb {
		case "init":
			assert.False(t, hadCluster, "a second cluster was started: %v", w.events)
		case "leave":
			assert.True(t, planned(name, "remove the etcd member"), "the plan didn't name it: %v", w.events)
		case "wipe":
			assert.True(t, planned(name, "wipe") && len(p.Consent()) > 0, "the plan didn't name it, or didn't ask: %v", w.events)
			assert.False(t, w.isMember(name), "it is still in etcd: %v", w.events)
			assert.True(t, !wasReady[name] || slices.Contains(w.events[began:], "drain "+name), "it wasn't drained: %v", w.events)
		case "upgrade", "join":
			for _, member := range w.members {
				if m := w.machines[member.Address]; !w.machines[name].controller && m.state == plan.Member && !leaves(p, member.Address) {
					assert.LessOrEqual(t, w.machines[name].version, m.version, "a worker got ahead of a controller: %v", w.events)
				}
			}
		}
	}
}

func leaves(p *plan.Plan, name string) bool {
	return p.Controllers.Any(func(h *plan.Host) bool { return h.Name == name && h.Reset })
}

func requireConverged(t *rapid.T, w *world, cluster *config.Cluster) {
	p := w.plan(cluster, plan.Options{})
	require.False(t, p.Pending(), w.events)
	require.Empty(t, p.Failures)
	require.Zero(t, w.tokens)
	for _, host := range cluster.Hosts {
		m, node := w.machines[host.Name], w.nodes[host.Name]
		require.Equal(t, host.Role.IsController() && !host.Reset, w.isMember(host.Name))
		if host.Reset {
			require.Equal(t, plan.Empty, m.state)
			require.Nil(t, node)
			continue
		}
		require.Equal(t, &machine{state: plan.Member, controller: host.Role.IsController(), version: cluster.Version(), flags: map[config.Key]string{{Kind: config.Label, Name: "a"}: "b"}}, m)
		require.Equal(t, "d", node.Labels["c"])
		require.Empty(t, node.Spec.Taints)
		require.False(t, node.Spec.Unschedulable)
		require.NotContains(t, node.Annotations, plan.MaintenanceKey)
	}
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
