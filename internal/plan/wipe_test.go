package plan_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// scene is three controllers and a worker that run, for a test to change before it plans.
type scene struct {
	*config.Cluster
	snapshot plan.Snapshot
	options  plan.Options
}

func newScene(t *testing.T, version string) *scene {
	cluster := threeAndOne(t, version)
	return &scene{Cluster: cluster, snapshot: running(cluster, "v1.33.4")}
}

func (s *scene) facts(host int) *plan.Facts { return s.snapshot.Hosts[s.Hosts[host]] }
func (s *scene) plan() *plan.Plan           { return plan.Build(s.Cluster, s.snapshot, s.options) }

func TestAWipeGoesByWhatIsThere(t *testing.T) {
	for refusal, arrange := range map[string]func(*scene){
		"installed as controller, but the file says worker": func(s *scene) { s.Hosts[1].Role, s.Hosts[1].Reset = config.Worker, true },
		"installed as worker, but the file says controller": func(s *scene) { s.Hosts[3].Role, s.Hosts[3].Reset = config.Controller, true },
		"etcd has it as the member c2 at c2, but the file says worker": func(s *scene) {
			s.Hosts[1].Role, s.Hosts[1].Reset, s.facts(1).Controller = config.Worker, true, false
		},
		"the machine at this address is Node w, but the file says old": func(s *scene) { s.Hosts[3].Hostname, s.Hosts[3].Reset = "old", true },
		"the member c2 at elsewhere may be its own":                    func(s *scene) { s.Hosts[1].Reset, s.snapshot.Etcd.Members[1].Address = true, "elsewhere" },
		"holds a mounted volume": func(s *scene) {
			s.Hosts[3].Reset = true
			s.facts(3).Block(plan.BlocksWipe, errors.New("holds a mounted volume"))
		},
		// A failed join is wiped too, and a controller's may be in etcd already.
		"host c3: plan: installed as controller": func(s *scene) {
			s.Hosts[2].Role, s.facts(2).State, s.facts(2).WipesFirst = config.Worker, plan.HalfJoined, true
		},
	} {
		s := newScene(t, "v1.33.4")
		arrange(s)
		p := s.plan()
		require.Contains(t, failures(p), refusal)
		require.False(t, p.Pending(), refusal)
	}
}

func TestAnAddressThatLeadsToAnotherHostIsNotWiped(t *testing.T) {
	s := newScene(t, "v1.33.4")
	old := &config.Host{Name: "old", Role: config.Worker, Reset: true, SSH: &config.SSH{Address: "old"}}
	s.Hosts, s.snapshot.Hosts[old] = append(s.Hosts, old), member("w")
	s.Hosts[3].Hostname = "renamed"
	require.Contains(t, failures(s.plan()), "its address leads to the same machine as host w")
	require.Empty(t, taking[plan.Remove](s.plan()))
}

func TestResetLeavesNoPartOfTheClusterBehind(t *testing.T) {
	unlisted := func(healthy bool) func(*scene) {
		return func(s *scene) {
			s.snapshot.Etcd.Members = append(s.snapshot.Etcd.Members, plan.EtcdMember{ID: "x", Name: "x", Address: "far", Healthy: healthy})
		}
	}
	for refusal, c := range map[string]struct {
		arrange func(*scene)
		// forced says that --force goes past it.
		forced bool
	}{
		"etcd has a working member, x at far":               {unlisted(true), false},
		"etcd has a member, x at far":                       {unlisted(false), true},
		"may have controllers that the file doesn't list":   {func(s *scene) { s.snapshot.Etcd = plan.Etcd{Err: errors.New("no answer")} }, true},
		"installed as controller, but the file says worker": {func(s *scene) { s.Hosts[2].Role = config.Worker }, false},
		"is Node w, but the file says old":                  {func(s *scene) { s.Hosts[3].Hostname = "old" }, false},
		"its etcd still answers, but it has no transport": {func(s *scene) {
			s.Hosts[2].Transport, s.Hosts[2].PrivateAddress = config.Transport{}, "c3"
			delete(s.snapshot.Hosts, s.Hosts[2])
		}, true},
		"its etcd still answers": {func(s *scene) {
			s.Hosts[2].Transport, s.Hosts[2].PrivateAddress = config.Transport{}, "2001:0DB8:0::3"
			s.snapshot.Etcd.Members[2].Address = "2001:db8::3"
			delete(s.snapshot.Hosts, s.Hosts[2])
		}, true},
	} {
		s := newScene(t, "v1.33.4")
		s.options.Reset = true
		c.arrange(s)
		require.True(t, s.plan().Refused, refusal)
		require.Contains(t, failures(s.plan()), refusal)
		s.options.Force = true
		require.Equal(t, !c.forced, s.plan().Refused, refusal)
	}
}

func TestAnInterruptedResetGoesOn(t *testing.T) {
	s := newScene(t, "v1.33.4")
	s.options.Reset, s.snapshot.Nodes, s.snapshot.NodesErr, s.snapshot.Etcd.Err = true, nil, errors.New("no API"), errors.New("no quorum")
	for i := range s.snapshot.Etcd.Members {
		s.snapshot.Etcd.Members[i].Healthy, s.facts(i+1).State = false, plan.Empty
	}
	require.Empty(t, s.plan().Failures)
	require.Equal(t, []string{"wipe", "", "", ""}, actions(s.plan()))
}

func TestThePlanNamesTheEtcdMemberOfAReimagedController(t *testing.T) {
	for address, consent := range map[string][]string{"c2": nil, "elsewhere": {"removes the old etcd member of 1 host"}} {
		s := newScene(t, "v1.33.4")
		s.facts(1).State, s.snapshot.Nodes[1] = plan.Empty, node("c2")
		s.snapshot.Etcd.Members[1].Healthy, s.snapshot.Etcd.Members[1].Address = false, address
		p := s.plan()
		require.Equal(t, "remove the etcd member c2 at "+address, p.Hosts[1].Steps[0].Lines[0].Text)
		require.Equal(t, consent, p.Consent())
	}
}

func TestANewClusterAsksWhereAHostWasNotSeen(t *testing.T) {
	const asks = "[starts a new cluster on 1 host, although other hosts may still be in an earlier one]"
	cluster := load(t, "spec: {kubeadm: {version: v1.34.3}, hosts: [{role: controller, ssh: {address: c}}, {role: worker, ssh: {address: w}}]}")
	consent := func(worker *plan.Facts, limit ...string) string {
		p := plan.Build(cluster, observe(cluster, nil, empty("c"), worker), plan.Options{Limit: limit})
		if p.Refused {
			return "refused"
		}
		return fmt.Sprint(p.Consent())
	}
	require.Equal(t, "[]", consent(empty("w")))
	require.Equal(t, "[]", consent(empty("w"), "c"))
	require.Equal(t, asks, consent(silent()))
	require.Equal(t, asks, consent(nil, "c"))
	require.Equal(t, "refused", consent(member("w"), "c"))
	cluster.Hosts[1].Reset = true
	require.Equal(t, "refused", consent(member("w")))
}

func TestABackupIsRestoredOrRefused(t *testing.T) {
	cluster := load(t, "spec: {k0s: {}, hosts: [{role: single, ssh: {address: a}}]}")
	restore := func(facts *plan.Facts, nodes []*corev1.Node) *plan.Plan {
		return plan.Build(cluster, observe(cluster, nodes, facts), plan.Options{Backup: &plan.Backup{Path: "b.tgz", Distro: "k0s", HasDatabase: true, HasCAKey: true}})
	}
	half := empty("a")
	half.State = plan.HalfInitialised
	p := restore(half, nil)
	require.Equal(t, []string{"wipes a failed install from 1 host"}, p.Consent())
	require.Equal(t, "b.tgz", plan.Tasks[plan.Init](p.Hosts[0])[0].Backup.Path)

	require.Contains(t, failures(restore(controller("a"), []*corev1.Node{node("a")})), "all its controllers must be empty")
}

func TestAnInstallAsksBeforeItChangesSomeonesFile(t *testing.T) {
	s := newScene(t, "v1.33.4")
	s.snapshot.Nodes, s.facts(3).State, s.facts(3).Overwrites = s.snapshot.Nodes[:3], plan.Empty, []string{"/etc/containerd/config.toml"}
	require.Equal(t, []string{"changes someone else's files on 1 host"}, s.plan().Consent())
	require.Contains(t, fmt.Sprint(s.plan().Hosts[3].Steps), "change /etc/containerd/config.toml")
}
