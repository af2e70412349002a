//go:build linux

package smoke

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/smoke-test/bed"
)

// asKubelet starts a curl command that logs in as the host's kubelet.
const asKubelet = "curl -fsS --cacert /etc/kubernetes/pki/ca.crt --cert /var/lib/kubelet/pki/kubelet-client-current.pem "

// explainFailure logs the endpoint's services and the kubelets' latest lines if the test fails.
func (s *site) explainFailure(hosts ...*bed.Host) {
	t := s.t
	t.Cleanup(func() {
		for _, h := range hosts {
			if t.Failed() {
				out, err := h.Exec(context.WithoutCancel(t.Context()), "ip -br addr; journalctl -n 30 -u nodectl-haproxy -u nodectl-keepalived; journalctl -n 8 -u kubelet | cut -c 1-300")
				t.Logf("%s: %v\n%s", h.Name, err, out)
			}
		}
	})
}

// holders returns the hosts that have an address now.
func (s *site) holders(address string, hosts ...*bed.Host) []*bed.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *bed.Host) bool { return s.sh(h, "ip -o addr show to "+address) == "" })
}

// requireAPIBack requires that each worker reads its Node through the endpoint five times in a row, within some seconds of a fault.
func (s *site) requireAPIBack(endpoint string, fault time.Time, seconds float64, workers ...*bed.Host) {
	s.t.Helper()
	require.NoError(s.t, bed.Each(workers, func(h *bed.Host) error {
		_, err := h.Exec(s.t.Context(), fmt.Sprintf(`timeout 60 sh -c 'get() { %s -m 1 -o /dev/null https://%s/api/v1/nodes/%s; }
			until get && get && get && get && get; do sleep 0.1; done'`, asKubelet, endpoint, h.Name))
		return err
	}))
	s.t.Logf("the API was back after %.1fs", time.Since(fault).Seconds())
	assert.Less(s.t, time.Since(fault).Seconds(), seconds)
}

// requireWorkersStayReady requires that no worker is NotReady until it has renewed its lease twice after a fault.
// The first renewal must come before the 40 seconds after which a Node counts as lost.
func (c cluster) requireWorkersStayReady(fault time.Time, workers ...*bed.Host) {
	c.t.Helper()
	for _, after := range []time.Duration{0, 12 * time.Second} {
		for _, h := range workers {
			eventually(c.t, h.Name+" renews its lease", func() bool {
				lease, err := c.CoordinationV1().Leases(core.NamespaceNodeLease).Get(c.t.Context(), h.Name, meta.GetOptions{})
				return err == nil && lease.Spec.RenewTime.After(fault.Add(after))
			})
		}
		assert.Less(c.t, time.Since(fault), 30*time.Second+after)
	}
	for _, h := range workers {
		conditions := c.node(h.Name).Status.Conditions
		ready := conditions[slices.IndexFunc(conditions, func(c core.NodeCondition) bool { return c.Type == core.NodeReady })]
		assert.Equal(c.t, core.ConditionTrue, ready.Status)
		assert.True(c.t, ready.LastTransitionTime.Time.Before(fault), "%s was NotReady", h.Name)
	}
}

// powerOn starts a controller, and waits until its API server is ready.
func (s *site) powerOn(h *bed.Host) {
	s.t.Helper()
	require.NoError(s.t, h.Start(s.t.Context()))
	s.sh(h, `timeout 90 sh -c 'until curl -fsk -m 2 https://localhost:6443/readyz; do sleep 0.2; done'`)
}

func (s *site) requireNoEndpointServices(hosts ...*bed.Host) {
	s.t.Helper()
	for _, left := range s.onEach(hosts, `ls -d /etc/nodectl 2>/dev/null || :
		find /etc/systemd -name 'nodectl-*.service'; pgrep -af '/etc/nodect[l]/' || :; ip -o addr show to 10.77.192.0/18`) {
		require.Empty(s.t, left)
	}
}

// behindEndpoint returns the addresses of the controllers in one of a host's configs.
func (s *site) behindEndpoint(h *bed.Host, program string) []string {
	return words(s.sh(h, `grep -oE '10\.77\.1\.[0-9]+' /etc/nodectl/`+program+`.conf | sort -u`))
}

func TestVirtualIP(t *testing.T) {
	const virtualIP = "10.77.200.8"
	runAlone(t)
	f := newKubeadmFleet(t, bed.DefaultVersion, false)
	plain := f.distro
	hosts := f.grow("controller", "controller", "controller", "worker", "worker")
	controllers, workers, first := hosts[:3], hosts[3:], hosts[0]
	f.explainFailure(hosts...)
	use := func(address string) {
		f.distro = plain + "    virtualIP: " + address + "\n"
		f.save()
	}

	f.step("an address that is taken or on another network is refused", func() {
		use(bed.Gateway)
		f.fails(words("apply"), "another machine on its network has virtualIP "+bed.Gateway)
		use("10.79.0.9")
		f.fails(words("apply"), "virtualIP 10.79.0.9 is not on its network, 10.77.0.0/16")
		f.requireNoEndpointServices(hosts...)
	})
	f.requiredStep("five bare hosts come up", func() {
		// The package's service would start with this file, if nodectl let it.
		require.NoError(f.t, first.WriteFile(f.t.Context(), bed.File{Path: "/etc/keepalived/keepalived.conf", Content: "static_ipaddress {\n10.77.202.1 dev eth0\n}\n"}))
		use(virtualIP)
		f.ok("apply")
		f.requireWhole()
		require.Len(f.t, f.holders(virtualIP, hosts...), 1)
		require.Equal(f.t, "inactive\ndisabled", f.sh(first, "systemctl is-active keepalived || :; systemctl is-enabled keepalived || :"))
		require.NotContains(f.t, fmt.Sprint(f.api().node(first.Name).Status.Addresses), virtualIP)
		f.shell("nodectl kubeconfig > admin.conf")
	})
	f.step("the first controller is switched off", func() {
		api := f.cluster(controllers[1])
		if len(f.holders(virtualIP, first)) == 0 { // On a busy machine, the address may have moved already.
			f.onEach(controllers[1:], "systemctl stop nodectl-keepalived")
			eventually(f.t, "the first controller holds the address", func() bool { return len(f.holders(virtualIP, first)) == 1 })
			f.onEach(controllers[1:], "systemctl start nodectl-keepalived")
		}
		require.NoError(f.t, first.Stop())
		fault := time.Now()
		f.requireAPIBack(virtualIP+":6443", fault, 10, workers...)
		require.Contains(f.t, f.shell("kubectl --kubeconfig admin.conf get nodes"), workers[0].Name)
		api.requireWorkersStayReady(fault, workers...)
		f.powerOn(first)
		require.Equal(f.t, "active", f.sh(first, "systemctl is-active nodectl-keepalived"))
		require.Len(f.t, f.holders(virtualIP, controllers...), 1)
	})
	f.step("the address leaves a controller whose API hangs", func() {
		holder := f.holders(virtualIP, controllers...)[0]
		f.sh(holder, "kill -STOP "+f.pids("kube-apiserver", holder)[0])
		f.requireAPIBack(virtualIP+":6443", time.Now(), 10, workers...)
		require.Empty(f.t, f.holders(virtualIP, holder))
		f.sh(holder, "kill -CONT "+f.pids("kube-apiserver", holder)[0])
	})
	f.step("a new controller replaces the holder", func() {
		old := f.holders(virtualIP, controllers...)[0]
		f.explainFailure(f.grow("controller")...)
		f.set(old, "reset: true")
		f.ok("apply", "--yes")
		f.settled()
		f.forget(old)
		controllers = slices.DeleteFunc(slices.Clone(f.hosts), func(h *bed.Host) bool { return f.roles[h] != "controller" })
		f.hosts = slices.Concat(controllers, workers)
		f.requireWhole()
		f.requireNoEndpointServices(old)
		require.Len(f.t, f.holders(virtualIP, controllers...), 1)
		for _, h := range controllers {
			require.ElementsMatch(f.t, addresses(controllers...), f.behindEndpoint(h, "keepalived"))
		}
	})
}

// TestEndpointChanges takes one cluster through each kind of endpoint.
func TestEndpointChanges(t *testing.T) {
	const virtualIP, neighbourIP = "10.77.200.9", "10.77.201.9" // Both give the same VRRP router ID.
	takeTurn(t)
	f := newKubeadmFleet(t, bed.DefaultVersion, false)
	plain := f.distro
	hosts := f.grow("controller", "worker", "controller", "controller", "controller")
	worker := hosts[1]
	f.hosts = hosts[:2]
	f.save()
	f.explainFailure(hosts...)
	requireEndpoint := func(endpoint string) {
		f.requireWhole()
		require.Contains(f.t, f.sh(worker, "cat /etc/kubernetes/kubelet.conf"), "server: https://"+endpoint)
		require.Contains(f.t, f.api().stored("kube-proxy"), "server: https://"+endpoint)
	}

	f.requiredStep("one controller with no endpoint grows to two", func() {
		f.ok("apply")
		f.requireNoEndpointServices(hosts...)
		f.hosts = hosts[:3]
		f.save()
		f.ok("apply", "--yes")
		requireEndpoint(config.LocalEndpoint)
	})
	f.requiredStep("a backup is restored on a controller at another address", func() {
		f.ok("backup", "backup.tar.gz")
		require.NoError(f.t, bed.Each([]*bed.Host{hosts[0], hosts[2]}, (*bed.Host).Stop))
		f.hosts, f.distro = []*bed.Host{hosts[3], worker}, plain+"    localBalancer: true\n"
		f.save()
		f.ok("restore", "--yes", "backup.tar.gz")
		requireEndpoint(config.LocalEndpoint)
		require.Equal(f.t, addresses(hosts[3]), f.behindEndpoint(worker, "haproxy"))
	})
	f.step("the cluster moves to a virtual IP beside another cluster's", func() {
		neighbour := newKubeadmFleet(f.t, bed.DefaultVersion, false)
		neighbour.distro += "    virtualIP: " + neighbourIP + "\n"
		others := neighbour.grow("controller", "controller")
		neighbour.explainFailure(others...)
		neighbour.hosts = others[:1]
		neighbour.save()
		neighbour.ok("apply") // A lone controller holds its address without VRRP.
		neighbour.hosts = others
		neighbour.save()
		neighbour.ok("apply")

		f.distro = plain + "    virtualIP: " + neighbourIP + "\n"
		f.save()
		f.fails(words("plan"), "another machine on its network has virtualIP")
		f.hosts, f.distro = append(f.hosts, hosts[4]), plain+"    virtualIP: "+virtualIP+"\n"
		f.save()
		f.ok("apply", "--yes")
		requireEndpoint(virtualIP + ":6443")
		f.requireNoEndpointServices(worker)
		require.Len(f.t, f.holders(virtualIP, f.hosts...), 1)
		require.Len(f.t, f.holders(neighbourIP, others...), 1)
		for _, log := range f.onEach(slices.Concat(f.hosts, others), "journalctl -u nodectl-keepalived") {
			require.NotRegexp(f.t, "(?i)invalid|received advert|not present", log)
		}
		neighbour.ok("reset", "--yes")
		f.requireNoEndpointServices(others...)

		f.distro = plain
		f.save()
		f.fails(words("plan"), "the cluster's endpoint is "+virtualIP+":6443, and the file names none")
	})
}
