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

// controllers are three that work, with c1 as etcd's leader.
type controllers struct {
	cluster *config.Cluster
	nodes   []*corev1.Node
	facts   []*plan.Facts
	health  []*plan.Health
}

func newControllers(t *testing.T) *controllers {
	c := &controllers{cluster: load(t, `spec:
  kubeadm: {version: v1.34.3, endpoint: api.example.com}
  hosts: [{role: controller, ssh: {address: c1}}, {role: controller, ssh: {address: c2}}, {role: controller, ssh: {address: c3}}]`)}
	members := []plan.EtcdMember{{ID: "c1", Name: "c1"}, {ID: "c2", Name: "c2"}, {ID: "c3", Name: "c3"}}
	working := func(name string) plan.Part { return plan.Part{Name: name, State: plan.PartWorking} }
	for _, member := range members {
		facts := controller(member.Name)
		facts.Clock = hostClock()
		facts.Certificates = plan.Certificates{certificate("apiserver", plan.ControlPlaneCertificate, year, 300*day), certificate("ca", plan.Authority, 10*year, 9*year)}
		c.facts, c.nodes = append(c.facts, facts), append(c.nodes, ready(node(member.Name), "v1.34.3"))
		c.health = append(c.health, &plan.Health{
			Disks: []plan.Disk{{Mount: "/", UsedPercent: 40, FreeBytes: 9 << 30}}, Service: working("kubelet.service"), API: new(working("the API server")),
			Etcd: &plan.EtcdStatus{Part: working("etcd"), ID: member.ID, Leader: "c1", Members: members, Size: 1 << 20, Quota: 2 << 30},
		})
	}
	return c
}

func (c *controllers) snapshot() plan.Snapshot {
	snapshot := observe(c.cluster, c.nodes, c.facts...)
	snapshot.Health, snapshot.ServerVersion = map[*config.Host]*plan.Health{}, "v1.34.3"
	for i, host := range c.cluster.Hosts {
		snapshot.Health[host] = c.health[i]
	}
	return snapshot
}

func (c *controllers) loseLeader() {
	for _, health := range c.health {
		health.Etcd.Leader, health.API.State = "", plan.PartFailing
	}
}

func (c *controllers) lose(hosts ...int) {
	for _, i := range hosts {
		c.facts[i], c.health[i] = silent(), nil
	}
}

func (c *controllers) setEtcd(state plan.PartState, hosts ...int) {
	for _, i := range hosts {
		c.health[i].Etcd = &plan.EtcdStatus{Name: "etcd", State: state, Detail: "its log"}
	}
}

func requireMessages(t *testing.T, want []string, got []plan.Notice) {
	require.Len(t, got, len(want), "%v", got)
	for i, text := range want {
		require.Contains(t, fmt.Sprint(got[i]), text)
	}
}

func TestDiagnosis(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*controllers)
		causes []string
	}{
		"nothing is wrong":     {func(*controllers) {}, nil},
		"one of three is lost": {func(c *controllers) { c.lose(2) }, nil},
		"two of three are lost": {func(c *controllers) {
			c.loseLeader()
			c.lose(0, 2)
		}, []string{"1 of 3 controllers. Bring back c1, c3. If they are gone for good, run: nodectl restore --from-host c2"}},
		"the survivor's etcd waits for the others": {func(c *controllers) {
			c.loseLeader()
			c.lose(0, 1)
			c.setEtcd(plan.PartFailing, 2)
		}, []string{"restore --from-host c3"}},
		"the others couldn't be asked": {func(c *controllers) {
			c.loseLeader()
			c.setEtcd(plan.PartUnknown, 0)
			c.health[1] = &plan.Health{Err: errors.New("no session")}
		}, []string{"c1 the API server is not ready", "c3 the API server is not ready"}},
		"the members can't reach each other": {(*controllers).loseLeader, []string{"port 2380"}},
		"etcd crashes everywhere": {func(c *controllers) {
			c.loseLeader()
			c.setEtcd(plan.PartStopped, 0, 1, 2)
		}, []string{"c1 etcd is not running\nits log", "c2 etcd", "c3 etcd"}},
		"an alarm": {func(c *controllers) {
			c.health[0].Etcd.Alarms, c.health[1].Etcd.Alarms, c.health[0].API.State = []string{"NOSPACE"}, []string{"NOSPACE"}, plan.PartFailing
		}, []string{"alarm NOSPACE"}},
		"expired certificates are no lost quorum": {func(c *controllers) {
			c.loseLeader()
			c.setEtcd(plan.PartFailing, 0, 1, 2)
			leave(-day, "apiserver", c.facts[0], c.facts[1])
			leave(-day, "ca", c.facts[2])
		}, []string{"apiserver expired on 2001-02-28 12:00 UTC. To renew, run: nodectl apply", "nodectl apply", "Replace the CA"}},
		"a clock in the past": {func(c *controllers) { c.facts[0].Clock = hostClock().AddDate(-5, 0, 0) }, []string{"correct the clock"}},
		"a full disk stops etcd": {func(c *controllers) {
			c.setEtcd(plan.PartStopped, 1)
			c.health[1].Disks = append(c.health[1].Disks, plan.Disk{Mount: "/var", UsedPercent: 100})
		}, []string{"c2 the disk at /var is 100% full"}},
		"a stopped kubelet": {func(c *controllers) {
			c.health[0].Service.State, c.health[0].API.State = plan.PartStopped, plan.PartStopped
		}, []string{"systemctl start kubelet.service"}},
		"a crashing API server": {func(c *controllers) {
			c.health[0].API.State, c.health[0].API.Detail = plan.PartStopped, "unknown flag"
		}, []string{"\nunknown flag"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newControllers(t)
			test.change(c)
			requireMessages(t, test.causes, plan.Diagnose(c.cluster, c.snapshot()))
		})
	}
}

func TestOnlyAControllerWithoutALeaderIsStuck(t *testing.T) {
	c := newControllers(t)
	c.health[0].API.State = plan.PartFailing
	require.False(t, c.health[0].Stuck(), "it may be starting")
	c.setEtcd(plan.PartStopped, 1)
	require.False(t, c.health[1].Stuck(), "its API server uses another member")
	c.loseLeader()
	require.True(t, c.health[2].Stuck())
}

func TestWhatNeedsAttention(t *testing.T) {
	for name, test := range map[string]struct {
		change   func(*controllers)
		problems []string
	}{
		"nothing":        {func(*controllers) {}, nil},
		"a lost member":  {func(c *controllers) { c.lose(2) }, []string{"etcd member c3"}},
		"a certificate":  {func(c *controllers) { leave(day, "apiserver", c.facts[1]) }, []string{"c2 the certificate apiserver expires"}},
		"a disk":         {func(c *controllers) { c.health[0].Disks[0].UsedPercent = 85 }, []string{"85% full"}},
		"etcd's size":    {func(c *controllers) { c.health[0].Etcd.Size = 1900 << 20 }, []string{"1.9 GiB of its quota of 2.0 GiB"}},
		"a reboot":       {func(c *controllers) { c.health[0].WantsReboot = new(true) }, []string{"wants a reboot"}},
		"unknown health": {func(c *controllers) { c.health[2] = &plan.Health{Err: errors.New("no session")} }, []string{"etcd member c3", "unknown: no session"}},
		"version skew":   {func(c *controllers) { ready(c.nodes[0], "v1.30.1") }, []string{"different versions", "more than 3 minor versions"}},
		"cordons": {func(c *controllers) {
			c.nodes[0].Spec.Unschedulable, c.nodes[1].Spec.Unschedulable, c.nodes[1].Annotations[plan.DisruptionKey] = true, true, "cordon"
		}, []string{"c1 cordoned by someone else", "c2 cordoned by a run of nodectl"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newControllers(t)
			test.change(c)
			requireMessages(t, test.problems, plan.Assess(plan.Build(c.cluster, c.snapshot(), plan.Options{}), c.snapshot()))
		})
	}
}
