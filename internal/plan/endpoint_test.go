package plan_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

const floating = "192.0.2.100"

// balanced is a cluster whose host N is at 192.0.2.N. Hosts 1 to 3 are its controllers, 4 is its worker, and 5 is an empty controller.
type balanced struct {
	// kubeadm is the file's fields for the endpoint, and hosts those that it lists.
	kubeadm string
	hosts   []int
	reset   []int
	facts   map[int]*plan.Facts
}

func servers(numbers ...int) (list []string) {
	for _, n := range numbers {
		list = append(list, fmt.Sprintf("192.0.2.%d:6443", n))
	}
	return list
}

func newBalanced(virtual bool) *balanced {
	c := &balanced{kubeadm: "localBalancer: true", hosts: []int{1, 2, 3, 4}, facts: map[int]*plan.Facts{}}
	if virtual {
		c.kubeadm = "virtualIP: " + floating
	}
	for n, facts := range map[int]func(string) *plan.Facts{1: controller, 2: controller, 3: controller, 4: member, 5: empty} {
		f := facts(fmt.Sprintf("192.0.2.%d", n))
		if c.facts[n] = f; n != 4 {
			f.Endpoint.API, f.Endpoint.Network = servers(n)[0], netip.MustParsePrefix("192.0.2.0/24")
		}
		switch {
		case virtual && n < 4:
			f.Endpoint.Services = plan.EndpointServices{VirtualIPs: []string{floating}, Servers: servers(1, 2, 3), Own: f.Endpoint.API}
		case !virtual && n < 5:
			f.Endpoint.Services = plan.EndpointServices{Balancer: true, Servers: servers(1, 2, 3)}
		}
	}
	return c
}

func (c *balanced) plan(t *testing.T, options plan.Options) *plan.Plan {
	file := "spec:\n  kubeadm: {version: v1.34.3, " + c.kubeadm + "}\n  hosts:\n"
	var facts []*plan.Facts
	for _, n := range c.hosts {
		role := map[bool]string{true: "worker", false: "controller"}[n == 4]
		file += fmt.Sprintf("  - {role: %s, ssh: {address: 192.0.2.%d}, reset: %t}\n", role, n, slices.Contains(c.reset, n))
		facts = append(facts, c.facts[n])
	}
	var (
		nodes []*corev1.Node
		etcd  plan.Etcd
	)
	for n := 1; n <= 4; n++ {
		if name := fmt.Sprintf("192.0.2.%d", n); c.facts[n] != nil {
			nodes = append(nodes, ready(node(name), "v1.34.3"))
			nodes[len(nodes)-1].Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: name}}
			if n < 4 {
				etcd.Members = append(etcd.Members, plan.EtcdMember{ID: name, Name: name, Address: name, Healthy: true})
			}
		}
	}
	cluster := load(t, file)
	snapshot := observe(cluster, nodes, facts...)
	snapshot.Etcd = etcd
	return plan.Build(cluster, snapshot, options)
}

// endpointSteps sums up what each step leaves a host with, by the last numbers of the addresses.
func endpointSteps(p *plan.Plan) (steps []string) {
	short := strings.NewReplacer("192.0.2.", "", ":6443", "", " endpoint", "")
	for _, host := range p.Hosts {
		for _, step := range host.Steps {
			if task, found := step.Task.(plan.SetEndpoint); found {
				steps = append(steps, short.Replace(fmt.Sprint(host.Name, " ", step.Phase, " ", task.To.Balancer, task.To.VirtualIPs, task.To.Servers)))
			}
		}
	}
	return steps
}

func TestTheEndpointFollowsTheControllers(t *testing.T) {
	for name, c := range map[string]struct {
		virtual bool
		edit    func(*balanced)
		want    []string
	}{
		"nothing changes":                        {false, func(*balanced) {}, nil},
		"a controller that is off stays":         {false, func(c *balanced) { c.facts[1] = silent() }, nil},
		"one that the file doesn't list stays":   {false, func(c *balanced) { c.hosts = []int{1, 2, 4} }, nil},
		"a file with no endpoint keeps its own":  {false, func(c *balanced) { c.hosts, c.kubeadm = []int{1, 4}, "" }, nil},
		"an endpoint at the virtual IP keeps it": {true, func(c *balanced) { c.kubeadm = "endpoint: " + floating }, nil},
		"one that is gone is dropped": {true, func(c *balanced) { c.hosts, c.facts[3] = []int{1, 2, 4}, nil }, []string{
			"1 set up false [100] [1 2]", "2 set up false [100] [1 2]",
		}},
		"the new one comes first and the old one goes last": {true, func(c *balanced) { c.hosts, c.reset = []int{1, 2, 4, 5}, []int{1} }, []string{
			"1 set up false [100] [1 2 3 5]", "1 clean up false [] []", "2 set up false [100] [1 2 3 5]", "2 clean up false [100] [2 3 5]",
			"5 set up false [100] [1 2 3 5]", "5 clean up false [100] [2 3 5]",
		}},
		"the old kind serves until the end": {false, func(c *balanced) { c.hosts, c.kubeadm = []int{1, 4}, "virtualIP: "+floating }, []string{
			"1 set up true [100] [1 2 3]", "1 clean up false [100] [1 2 3]", "4 clean up false [] []",
		}},
		"the old kind stays while a host is off": {true, func(c *balanced) { c.kubeadm, c.facts[4] = "endpoint: api.example.com", silent() }, nil},
		"drift":                                  {false, func(c *balanced) { c.facts[4].Endpoint.Drift = []plan.Setting{{Name: "start"}} }, []string{"4 set up true [] [1 2 3]"}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newBalanced(c.virtual)
			c.edit(cluster)
			p := cluster.plan(t, plan.Options{})
			require.False(t, p.Refused, failures(p))
			require.Equal(t, c.want, endpointSteps(p))
		})
	}
}

func TestOnlyTakingAnEndpointAwayAsks(t *testing.T) {
	c := newBalanced(false)
	c.hosts = []int{1, 2, 3, 4, 5}
	require.Empty(t, c.plan(t, plan.Options{}).Consent())
	c.hosts, c.kubeadm = []int{1, 2, 3, 4}, "endpoint: api.example.com"
	require.Equal(t, []string{"takes an old endpoint away from 4 hosts"}, c.plan(t, plan.Options{}).Consent())
	require.Empty(t, endpointSteps(c.plan(t, plan.Options{Limit: plan.Limit{"192.0.2.4"}})), "kube-proxy may still use it")
}

func TestResetRemovesTheEndpointFromAHostThatNeverJoined(t *testing.T) {
	c := newBalanced(true)
	c.hosts, c.facts[5].Endpoint.Services = []int{1, 2, 3, 4, 5}, c.facts[1].Endpoint.Services
	require.Equal(t, []string{"1 clean up false [] []", "2 clean up false [] []", "3 clean up false [] []", "5 clean up false [] []"},
		endpointSteps(c.plan(t, plan.Options{Reset: true})))
}

func TestARestoreLeadsWorkersToTheNewController(t *testing.T) {
	c := newBalanced(false)
	c.hosts, c.facts[1], c.facts[2], c.facts[3] = []int{5, 4}, nil, nil, nil
	c.facts[5].Data.Store = plan.LocalEtcd
	options := plan.Options{Backup: &plan.Backup{Distro: "kubeadm", ClusterID: "ours", HasDatabase: true, HasEtcd: true, HasCAKey: true}}
	p := c.plan(t, options)
	require.Empty(t, p.Failures)
	require.Equal(t, []string{"5 set up true [] [5]", "4 set up true [] [5]"}, endpointSteps(p))
	c.kubeadm = ""
	require.Contains(t, failures(c.plan(t, options)), "set `localBalancer: true`")
}

func TestEndpointRefusals(t *testing.T) {
	toVirtual := func(c *balanced) { c.kubeadm = "virtualIP: " + floating }
	for want, c := range map[string]struct {
		virtual bool
		limit   plan.Limit
		edit    func(*balanced)
	}{
		"another program listens":  {false, nil, func(c *balanced) { c.facts[4].Endpoint.PortInUse = true }},
		"is not on its network":    {false, nil, func(c *balanced) { c.kubeadm = "virtualIP: 198.51.100.1" }},
		"one of its own addresses": {false, nil, func(c *balanced) { toVirtual(c); c.facts[4].Addresses = []string{"192.0.2.4", floating} }},
		"another machine on its":   {false, nil, func(c *balanced) { toVirtual(c); c.facts[2].Endpoint.VirtualIPAnswers = true }},
		"could both hold":          {true, plan.Limit{"192.0.2.5"}, func(c *balanced) { c.hosts = append(c.hosts, 5) }},
		"would be cut off": {false, plan.Limit{"192.0.2.1"}, func(c *balanced) {
			c.reset, c.facts[4].Endpoint.Services.Servers = []int{1}, servers(1)
		}},
	} {
		cluster := newBalanced(c.virtual)
		c.edit(cluster)
		p := cluster.plan(t, plan.Options{Limit: c.limit})
		require.True(t, p.Refused, want)
		require.Contains(t, failures(p), want)
	}
}
