package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func goesFirst(p *plan.Plan) (names []string) {
	for _, host := range taking[plan.Upgrade](p) {
		if plan.Tasks[plan.Upgrade](host)[0].First {
			names = append(names, host.Name)
		}
	}
	return names
}

func TestThePlanSaysWhichControllerIsUpgradedFirst(t *testing.T) {
	s := newScene(t, "v1.34.3")
	require.Equal(t, []string{"c1"}, goesFirst(s.plan()))

	s.facts(2).Down = true
	require.Equal(t, []string{"c3"}, goesFirst(s.plan()))
	require.Equal(t, "c3", s.plan().In(plan.RollControllers)[0].Name)

	ready(s.snapshot.Nodes[1], "v1.34.3")
	require.Empty(t, goesFirst(s.plan()))
}

func TestANewKubeletDoesNotHideAnOldAPIServer(t *testing.T) {
	s := newScene(t, "v1.34.3")
	for i := range 3 {
		ready(s.snapshot.Nodes[i], "v1.34.3")
		s.facts(i).ControlPlaneVersion = "v1.33.4"
	}
	require.Len(t, taking[plan.Upgrade](s.plan()), 4)
	require.Equal(t, []string{"c1"}, goesFirst(s.plan()))
	s.options.Limit = plan.Limit{"w"}
	require.Contains(t, failures(s.plan()), "would stay at v1.33.4")
}

func TestAnUpgradeNamesTheNodesThatItCannotReach(t *testing.T) {
	s := newScene(t, "v1.34.3")
	s.snapshot.Nodes = append(s.snapshot.Nodes, ready(node("extra"), "v1.33.4"), ready(node("current"), "v1.34.3"))
	require.Empty(t, s.plan().Failures)
	require.Regexp(t, `^\[{node extra it stays behind v1.34.3[^}]*}\]$`, fmt.Sprint(s.plan().Notices))

	s.Hosts = append(s.Hosts, &config.Host{Name: "extra", Hostname: "extra", Role: config.Worker})
	require.Contains(t, failures(s.plan()), "node extra: plan: it stays behind v1.34.3")
	require.False(t, s.plan().Refused)

	s.snapshot.Nodes = append(s.snapshot.Nodes, ready(node("c4", plan.RolePrefix+"control-plane="), "v1.33.4"))
	require.True(t, s.plan().Refused)
	require.Contains(t, failures(s.plan()), "node c4: plan: this controller would stay at v1.33.4")
}

func TestALabelsOnlyFileChecksWhichClusterItReaches(t *testing.T) {
	cluster := load(t, `spec: {groups: [{name: all, nodes: ["*"], labels: [a=b]}], hosts: [{role: controller, ssh: {address: c}}, {hostname: w}]}`)
	refused := func(machineID string, facts *plan.Facts) bool {
		nodes := []*corev1.Node{node("c"), node("w")}
		nodes[0].Status.NodeInfo.MachineID = machineID
		snapshot := observe(cluster, nodes, facts)
		snapshot.ClusterID = "theirs"
		return plan.Build(cluster, snapshot, plan.Options{}).Refused
	}
	require.True(t, refused("", controller("c")))
	require.False(t, refused("c", controller("c")), "a proxy in front of the API has a CA of its own")

	unknownKind := member("c")
	unknownKind.ClusterID = ""
	require.True(t, refused("other", unknownKind))
	require.False(t, refused("c", unknownKind))
}

func TestAnUpgradeFromAnOldEtcdHasANotice(t *testing.T) {
	notices := func(version, etcd string) string {
		cluster := load(t, "spec: {kubeadm: {version: "+version+"}, hosts: [{role: controller, ssh: {address: a}}]}")
		facts := controller("a")
		facts.Data = plan.DataFacts{Store: plan.LocalEtcd, EtcdID: "1", EtcdVersion: etcd}
		p := plan.Build(cluster, observe(cluster, []*corev1.Node{ready(node("a"), "v1.33.4")}, facts), plan.Options{})
		require.Len(t, taking[plan.Upgrade](p), 1)
		return fmt.Sprint(p.Notices)
	}
	require.Contains(t, notices("v1.34.0", "3.5.21"), "removed from etcd 3.5.21 can come back")
	for _, safe := range [][2]string{{"v1.33.9", "3.5.21"}, {"v1.34.3", "3.5.26"}, {"v1.34.3", "3.6.4"}, {"v1.34.3", ""}} {
		require.NotContains(t, notices(safe[0], safe[1]), "can come back", safe)
	}
}
