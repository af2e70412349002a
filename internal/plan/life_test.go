package plan_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func threeAndOne(t require.TestingT, version string, resets ...int) *config.Cluster {
	cluster := load(t, `spec:
		  kubeadm: {version: `+version+`, endpoint: api.example.com}
		  hosts:
		    - {role: controller, ssh: {address: c1}}
		    - {role: controller, ssh: {address: c2}}
		    - {role: controller, ssh: {address: c3}}
		    - {role: worker, ssh: {address: w}}`)
	for _, i := range resets {
		cluster.Hosts[i].Reset = true
	}
	return cluster
}

func running(cluster *config.Cluster, version string) plan.Snapshot {
	var nodes []*corev1.Node
	var facts []*plan.Facts
	var etcd plan.Etcd
	for _, host := range cluster.Hosts {
		nodes, facts = append(nodes, ready(node(host.Name), version)), append(facts, member(host.Name))
		if host.Role.IsController() {
			facts[len(facts)-1].Controller = true
			etcd.Members = append(etcd.Members, plan.EtcdMember{ID: host.Name, Name: host.Name, Address: host.Name, Healthy: true})
		}
	}
	observed := observe(cluster, nodes, facts...)
	observed.Etcd = etcd
	return observed
}

func TestOnlyKnownEmptyControllersStartACluster(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cluster := threeAndOne(t, "v1.34.3", rapid.SliceOfN(rapid.IntRange(0, 2), 0, 2).Draw(t, "resets")...)
		var facts []*plan.Facts
		allEmpty := true
		for _, host := range cluster.Hosts[:3] {
			half := empty(host.Name)
			half.State = plan.HalfJoined
			state := rapid.IntRange(0, 8).Draw(t, "state")
			facts = append(facts, []*plan.Facts{nil, silent(), member(host.Name), half, empty(host.Name)}[min(state, 4)])
			allEmpty = allEmpty && state >= 4
		}
		options := plan.Options{Limit: rapid.SliceOfN(rapid.SampledFrom([]string{"c1", "c2", "w"}), 0, 2).Draw(t, "limit"), Force: rapid.Bool().Draw(t, "force")}
		p := plan.Build(cluster, observe(cluster, nil, append(facts, empty("w"))...), options)
		if !allEmpty {
			require.True(t, p.Refused)
			require.Empty(t, taking[plan.Init](p))
		} else if !p.Refused {
			require.Len(t, taking[plan.Init](p), 1)
		}
	})
}

func TestVersions(t *testing.T) {
	for from, refusal := range map[string]string{"v1.34.2": "", "v1.33.9": "", "v1.34.4": "downgrade", "v1.32.0": "go to v1.33 first", "": "unknown"} {
		cluster := threeAndOne(t, "v1.34.3")
		p := plan.Build(cluster, running(cluster, from), plan.Options{})
		require.Equal(t, refusal != "", p.Refused, from)
		require.Contains(t, failures(p), refusal)
		require.Equal(t, refusal == "", len(taking[plan.Upgrade](p)) == 4)
	}
	for from, want := range map[string]string{"v1.34.3+k0s.9": "upgrade", "v1.34.3+k0s.10": ""} {
		cluster := load(t, "spec: {k0s: {version: v1.34.3+k0s.10}, hosts: [{role: single, ssh: {address: a}}]}")
		observed := running(cluster, "v1.34.3+k0s")
		observed.Hosts[cluster.Hosts[0]].Version = from
		p := plan.Build(cluster, observed, plan.Options{})
		require.Empty(t, p.Failures)
		require.Equal(t, []string{want}, actions(p))
	}
}

func TestUnsafePlansAreRefused(t *testing.T) {
	type world struct {
		*plan.Snapshot
		*plan.Options
		facts func(int) *plan.Facts
	}
	for refusal, c := range map[string]struct {
		version string
		resets  []int
		arrange func(world)
	}{
		"behind the hosts in this run":      {"v1.34.3", nil, func(w world) { w.Limit = plan.Limit{"w"} }},
		"an upgrade needs every controller": {"v1.34.3", nil, func(w world) { *w.facts(1) = *silent() }},
		"another cluster than controller":   {"v1.33.4", nil, func(w world) { w.facts(2).ClusterID = "theirs" }},
		"kubeconfig is for another cluster": {"v1.33.4", nil, func(w world) { w.ClusterID = "theirs" }},
		"no working controller would be":    {"v1.33.4", []int{0, 1, 2}, func(world) {}},
		"etcd would lose its quorum":        {"v1.33.4", []int{0}, func(w world) { w.Etcd.Members[1].Healthy = false }},
		"etcd didn't answer":                {"v1.33.4", []int{0}, func(w world) { w.Etcd = plan.Etcd{Err: errors.New("etcd didn't answer")} }},
		"would be cut off":                  {"v1.33.4", []int{0}, func(w world) { w.facts(3).APIServer = "c1" }},
		"but the kubeconfig reaches one": {"v1.33.4", nil, func(w world) {
			for i := range 4 {
				w.facts(i).State = plan.Empty
			}
		}},
	} {
		cluster, options := threeAndOne(t, c.version, c.resets...), plan.Options{}
		observed := running(cluster, "v1.33.4")
		c.arrange(world{&observed, &options, func(i int) *plan.Facts { return observed.Hosts[cluster.Hosts[i]] }})
		p := plan.Build(cluster, observed, options)
		require.True(t, p.Refused, refusal)
		require.Contains(t, failures(p), refusal)
	}
}

func TestHostThatIsGoneIsRemovedOnlyOnceItsNodeIsNotReady(t *testing.T) {
	cluster := load(t, "spec: {kubeadm: {version: v1.34.3}, hosts: [{role: controller, ssh: {address: c}}, {hostname: gone, reset: true}]}")
	observed := running(cluster, "v1.34.3")
	delete(observed.Hosts, cluster.Hosts[1])
	require.Contains(t, failures(plan.Build(cluster, observed, plan.Options{})), "still Ready")
	observed.Nodes[1] = node("gone")
	require.Equal(t, []string{"", "remove"}, actions(plan.Build(cluster, observed, plan.Options{})))
	observed.Nodes = observed.Nodes[:1]
	require.False(t, plan.Build(cluster, observed, plan.Options{}).Pending())
}

func TestResetRefusesAnotherClustersHost(t *testing.T) {
	cluster := threeAndOne(t, "v1.34.3")
	observed := running(cluster, "v1.34.3")
	require.Len(t, taking[plan.Wipe](plan.Build(cluster, observed, plan.Options{Reset: true})), 4)
	observed.Hosts[cluster.Hosts[3]].ClusterID = "theirs"
	p := plan.Build(cluster, observed, plan.Options{Reset: true, Force: true})
	require.True(t, p.Refused)
	require.Contains(t, failures(p), "host w: plan: it belongs to another cluster")
}

func TestInterruptedWorkIsFinished(t *testing.T) {
	cluster := threeAndOne(t, "v1.34.3")
	observed := running(cluster, "v1.34.3")
	observed.Nodes[0].Annotations[plan.DisruptionKey] = "cordon"
	observed.Nodes = observed.Nodes[:3]
	observed.Hosts[cluster.Hosts[3]].Flags = map[config.Key]string{plan.Gate(): ""}
	observed.Hosts[cluster.Hosts[1]].Nodeless, observed.Hosts[cluster.Hosts[1]].HasJoinToken = true, true
	p := plan.Build(cluster, observed, plan.Options{})
	require.Equal(t, []string{"uncordon", "admit", "", "admit"}, actions(p))
	require.Empty(t, p.Consent())
}

func TestAWorkingNamesakeStaysInEtcd(t *testing.T) {
	cluster := load(t, `spec: {k0s: {}, hosts: [{role: controller, ssh: {address: new}}, {role: controller, ssh: {address: old}, reset: true}]}`)
	replacement, wiped := controller("cp"), empty("cp")
	replacement.Addresses, replacement.Nodeless, wiped.Addresses, wiped.Nodeless = []string{"new"}, true, []string{"old"}, true
	observed := observe(cluster, []*corev1.Node{}, replacement, wiped)
	observed.Etcd.Members = []plan.EtcdMember{{Name: "cp", Address: "new", Healthy: true}}
	p := plan.Build(cluster, observed, plan.Options{})
	require.False(t, p.Pending())
	require.Empty(t, p.Failures)
}

func TestControllersWithNoNodeStillNeedTheirOwnNames(t *testing.T) {
	cluster := load(t, `spec: {k0s: {}, hosts: [{role: controller, ssh: {address: a}}, {role: controller, ssh: {address: b}}]}`)
	a, b := empty("ubuntu"), empty("ubuntu")
	a.Nodeless, b.Nodeless, b.MachineID = true, true, "other"
	require.Contains(t, failures(plan.Build(cluster, observe(cluster, nil, a, b), plan.Options{})), "its name, ubuntu, is also that of host a")
}

func TestOnlyTheControllerThatIsOutMayRestartWhileEtcdIsUnwell(t *testing.T) {
	cluster := threeAndOne(t, "v1.34.3")
	observed := running(cluster, "v1.34.3")
	hosts := plan.Build(cluster, observed, plan.Options{}).Hosts
	require.NoError(t, observed.Etcd.CanRestart(hosts[0]))
	observed.Etcd.Members[1].Healthy, hosts[0].Facts.Down, hosts[1].Facts.Down = false, true, true
	require.ErrorContains(t, observed.Etcd.CanRestart(hosts[0]), "c2 is not healthy")
	require.NoError(t, observed.Etcd.CanRestart(hosts[1]))
}

func TestInstallsThatDisturbSomethingAsk(t *testing.T) {
	cluster := threeAndOne(t, "v1.34.3")
	cluster.Name = "x"
	observed, joining := running(cluster, "v1.34.3"), empty("w")
	observed.Hosts[cluster.Hosts[3]] = joining
	require.Equal(t, []string{"replaces the Ready Node of 1 host"}, plan.Build(cluster, observed, plan.Options{}).Consent())

	observed.Nodes[3] = node("w", "left=over")
	observed.Nodes[3].Annotations["record.nodectl/x"] = `{"version":1,"labels":{"left":"over"}}`
	require.Empty(t, plan.Build(cluster, observed, plan.Options{}).Consent())
	joining.RestartsRuntime = true
	require.Equal(t, []string{"prunes 1 Node", "restarts the container runtime of 1 host"}, plan.Build(cluster, observed, plan.Options{Prune: true}).Consent())
}

func TestPlanSaysWhichNodesAreDrained(t *testing.T) {
	cluster := threeAndOne(t, "v1.34.3")
	observed, limit := running(cluster, "v1.33.4"), plan.Options{Reset: true, Limit: plan.Limit{"w"}}
	drains := func(h *plan.Host) bool {
		return h.AnyStep(func(s plan.Step) bool { return s.Drain.Options != nil })
	}
	require.Len(t, plan.Build(cluster, observed, plan.Options{}).Hosts.Where(drains), 4)
	require.Empty(t, plan.Build(cluster, observed, plan.Options{Reset: true}).Hosts.Where(drains))
	p := plan.Build(cluster, observed, limit)
	require.Len(t, p.Hosts.Where(drains), 1)
	require.Equal(t, []plan.Notice{{Subject: "host w", Message: "stays in the file, so the next apply would join it again"}}, p.Notices)

	cluster.Options.Drain.Enabled = false
	require.Empty(t, plan.Build(cluster, observed, plan.Options{}).Hosts.Where(drains))
}
