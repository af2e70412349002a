//go:build linux

package smoke

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

const (
	readBootID = "cat /proc/sys/kernel/random/boot_id"
	// quickShutdown keeps an API server that has lost its etcd from holding up a shutdown for a minute.
	quickShutdown = `mkdir -p /etc/systemd/system.conf.d; printf '[Manager]\nDefaultTimeoutStopSec=3s\n' >/etc/systemd/system.conf.d/quick.conf; systemctl daemon-reload`
	usualShutdown = "rm /etc/systemd/system.conf.d/quick.conf; systemctl daemon-reload"
)

// operate runs the weekly jobs on a cluster of three controllers and two workers. It adds a third worker meanwhile.
func (f *fleet) operate() {
	third := f.grow("worker")[0]
	workers := f.hosts[3:]
	f.options = "  options: {rollout: {by: zone}, concurrency: {workerDisruptionPercent: 100}}\n"
	for i, zone := range words("a b a") {
		f.set(workers[i], "labels: [zone="+zone+"]")
	}
	f.ok("apply")
	f.onEach(f.hosts, quickShutdown)

	f.step("its own machine is refused", func() { f.rebootFrom(third) })
	f.step("every host reboots once", func() { f.rebootAll(workers) })
	f.step("a host stays off", func() { f.rebootUntilOneStaysOff(workers) })
	f.step("a command without a reboot", func() { f.patchOnly(third) })
	f.step("maintenance", func() { f.maintain(third, workers[0]) })

	f.onEach(f.hosts, usualShutdown)
	f.ok("reset", "--yes", "--limit", third.Name)
	require.Empty(f.t, f.sh(third, "ls /var/lib/nodectl/reboot 2>/dev/null || :"))
	f.options = ""
	f.forget(third)
	require.NoError(f.t, third.Stop())
}

// plainFile lists the hosts, and installs nothing.
func (f *fleet) plainFile() string {
	file := "spec:\n" + f.options + "  hosts:\n"
	for _, h := range f.hosts {
		file += entry(h, f.roles[h])
	}
	return file
}

func boots(hosts ...*bed.Host) []int {
	var counts []int
	for _, h := range hosts {
		counts = append(counts, h.Boots())
	}
	return counts
}

// rebootFrom runs nodectl on a test host, so that a broken guard can reboot no other machine.
func (f *fleet) rebootFrom(own *bed.Host) {
	key, err := os.ReadFile(f.bed.KeyPath)
	require.NoError(f.t, err)
	require.NoError(f.t, f.bed.Mirror.PublishFile("/own/nodectl", suite.binary))
	require.NoError(f.t, own.WriteFile(f.t.Context(), bed.File{Path: "/root/.ssh/id_ed25519", Content: string(key)}))
	require.NoError(f.t, own.WriteFile(f.t.Context(), bed.File{Path: "/root/cluster.yaml", Content: f.plainFile()}))
	before := f.onEach(f.hosts, readBootID)
	out := f.sh(own, `cd /root; chmod 600 .ssh/id_ed25519; curl -fsSO `+bed.MirrorURL+`/own/nodectl; chmod +x nodectl
		timeout 30 ./nodectl reboot --yes 2>&1 || echo "exit $?"`)
	require.Contains(f.t, out, "host "+own.Address+": plan: nodectl runs on this machine")
	require.Equal(f.t, 1, strings.Count(out, "runs on this machine"), out)
	require.True(f.t, strings.HasSuffix(out, "exit 1"), out)
	require.Equal(f.t, before, f.onEach(f.hosts, readBootID))
}

// rebootAll takes workers in the zones a, b and a. The first run reboots every controller, and so also the one
// through which it reaches the API. It is killed at the first worker.
func (f *fleet) rebootAll(workers []*bed.Host) {
	const replicas, needed = 3, 2
	api, before, first := f.api(), f.onEach(f.hosts, readBootID), workers[0]
	want := boots(f.hosts...)
	for i := range want {
		want[i]++
	}
	api.createWeb(replicas, needed)
	reboot := []string{"reboot", "--yes", "--wait-timeout", "2m", "--run", "id -u >>/root/patched; echo patched it"}
	require.Contains(f.t, f.fails(words("reboot")).stderr, "reboots 6 hosts")

	stopGuard, cordons := f.guard(needed), api.followCordons(workers)
	killed := f.start("", append(reboot, "--debug")...)
	killed.await("host " + first.Address + ": --run: patched it")
	holder := f.sh(f.hosts[0], "flock -n -s /run/nodectl/lock true || cat /run/nodectl/lock")
	require.Contains(f.t, holder, fmt.Sprint("pid ", killed.Process.Pid), "the lock is taken again after a reboot")
	eventually(f.t, "the first worker goes down", func() bool {
		out, _ := first.Exec(f.t.Context(), "cat /var/lib/nodectl/reboot") // It fails until there is a note, and while the host is off.
		return out != ""
	})
	killed.kill()
	f.t.Log(&killed.stderr)
	eventually(f.t, "it is back", func() bool { return first.Boots() == want[3] })

	f.writeFile("plain.yaml", f.plainFile())
	require.Contains(f.t, f.ok(append(reboot, "-c", "plain.yaml")...).stdout, "it had its turn")
	stopGuard()
	require.Equal(f.t, []string{workers[0].Name, workers[2].Name, workers[1].Name}, cordons(), "one alone, the rest of its zone, and then the next")
	require.Equal(f.t, want, boots(f.hosts...))
	require.Equal(f.t, slices.Repeat([]string{"0"}, len(f.hosts)), f.onEach(f.hosts, "cat /root/patched"))
	for i, id := range f.onEach(f.hosts, readBootID) {
		require.NotEqual(f.t, before[i], id)
		if h := f.hosts[i]; f.hasNode(h) {
			require.Equal(f.t, id, api.node(h.Name).Status.NodeInfo.BootID)
			require.False(f.t, api.node(h.Name).Spec.Unschedulable)
		}
	}
	f.requireWhole()
	api.deleteWeb()
	require.NotContains(f.t, f.ok(append(reboot, "--dry-run")...).stdout, "had its turn", "the next run starts a new round")
}

// followCordons notes each set of these hosts that is cordoned together, until the returned function is called.
func (c cluster) followCordons(hosts []*bed.Host) (stop func() []string) {
	var sets []string
	halt := meanwhile(c.t, func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			request, cancel := context.WithTimeout(ctx, time.Second)
			nodes, err := c.CoreV1().Nodes().List(request, meta.ListOptions{})
			cancel()
			if err != nil {
				continue
			}
			var names []string
			for _, node := range nodes.Items {
				if node.Spec.Unschedulable && slices.ContainsFunc(hosts, func(h *bed.Host) bool { return h.Name == node.Name }) {
					names = append(names, node.Name)
				}
			}
			if len(names) > 0 {
				sets = append(sets, strings.Join(names, " "))
			}
		}
	})
	return func() []string {
		halt()
		return slices.Compact(sets)
	}
}

func (f *fleet) rebootUntilOneStaysOff(workers []*bed.Host) {
	api, before, reboot := f.api(), boots(workers...), words("reboot --yes --if-needed")
	f.onEach(workers[:2], "touch /run/reboot-required")
	workers[0].StayOff()
	f.fails(append(reboot, "--wait-timeout", "6s"), "host "+workers[0].Address+": roll workers: it didn't come back")
	eventually(f.t, "it is off", workers[0].Off)
	require.Equal(f.t, before, boots(workers...))
	require.True(f.t, api.node(workers[0].Name).Spec.Unschedulable)
	require.False(f.t, api.node(workers[1].Name).Spec.Unschedulable)

	require.NoError(f.t, workers[0].Start(f.t.Context()))
	f.ok(append(reboot, "--wait-timeout", "2m")...)
	require.Equal(f.t, []int{before[0] + 1, before[1] + 1, before[2]}, boots(workers...))
	require.False(f.t, api.node(workers[0].Name).Spec.Unschedulable)
	require.Contains(f.t, f.ok(reboot...).stdout, "No changes")
}

func (f *fleet) patchOnly(h *bed.Host) {
	api, before, reboot := f.api(), h.Boots(), words("reboot --yes --if-needed --limit "+h.Name)
	f.fails(append(reboot, "--run", "echo no mirror; exit 3"), "host "+h.Address+": roll workers: --run: exit status 3", "no mirror")
	require.True(f.t, api.node(h.Name).Spec.Unschedulable)
	f.ok(append(reboot, "--run", "touch /root/done")...)
	f.sh(h, "test -e /root/done")
	require.False(f.t, api.node(h.Name).Spec.Unschedulable)
	require.Equal(f.t, before, h.Boots())

	f.sh(h, "mkdir -p /boot; touch -d 2020-01-01 /boot/vmlinuz-9")
	require.Contains(f.t, f.ok(append(reboot, "--dry-run")...).stdout, "drain its Node", "a new kernel needs a reboot")
	f.sh(h, "rm /boot/vmlinuz-9")
}

func (f *fleet) maintain(h, other *bed.Host) {
	api := f.api()
	api.createPod("tenant", func(pod *core.Pod) { pod.Spec.NodeName = h.Name })
	api.runningOn("tenant")
	f.set(h, "maintenance: true")
	f.ok("apply", "--yes")
	_, err := api.CoreV1().Pods("default").Get(f.t.Context(), "tenant", meta.GetOptions{})
	require.ErrorContains(f.t, err, "not found")

	require.NoError(f.t, h.Stop())
	f.markNotReady(h)
	// While its hardware address is remembered, each try costs a whole timeout.
	require.NoError(f.t, f.bed.Command(f.t.Context(), "ip", "neigh", "flush", "to", h.Address).Run())
	const labels = "labels: {apply: [rack=r2], install: [example.com/row=2]}"
	f.set(h, "maintenance: true", labels)
	f.set(other, "labels: [rack=r1]")
	require.Contains(f.t, f.ok("apply").stdout, "is in maintenance")
	require.Equal(f.t, "r1", api.labels(other.Name)["rack"])
	require.True(f.t, api.node(h.Name).Spec.Unschedulable)

	require.NoError(f.t, h.Start(f.t.Context()))
	f.set(h, labels)
	f.ok("apply")
	require.Equal(f.t, "r2", api.labels(h.Name)["rack"])
	require.Contains(f.t, f.sh(h, "cat /etc/default/kubelet /var/lib/kubelet/*.env /etc/systemd/system/k0sworker.service 2>/dev/null || :"), "example.com/row=2")
	require.False(f.t, api.node(h.Name).Spec.Unschedulable)
	f.requireWhole()
	require.Equal(f.t, "1 host: "+h.Address+"\n  0 a  b\n", f.ok("exec", "--yes", "--sudo", "--limit", "rack=r2", "--", "sh", "-c", `echo "$(id -u) $1"`, "sh", "a  b").stdout)
	f.set(other)
}

// reboot takes the only controller of a cluster that nodectl didn't install. That is also the way to the API, and a worker's bastion.
func (r running) reboot() {
	hosts := []*bed.Host{r.controller, r.a, r.b}
	before := boots(hosts...)
	r.onEach(hosts[:2], quickShutdown)
	r.write("spec:\n  hosts:\n"+
		"    - {role: controller, openSSH: {address: %s, user: ops, keyPath: %s}}\n"+
		"    - {ssh: {address: %s, bastion: {address: %[1]s}}}\n", r.controller.Address, r.bed.KeyPath, r.a.Address)
	r.ok("reboot", "--yes", "--wait-timeout", "2m")
	require.Equal(r.t, []int{before[0] + 1, before[1] + 1, before[2]}, boots(hosts...))
	for _, h := range hosts[:2] {
		require.Equal(r.t, r.sh(h, readBootID), r.api.node(h.Name).Status.NodeInfo.BootID)
		require.False(r.t, r.api.node(h.Name).Spec.Unschedulable)
	}
}

func (c cluster) deleteWeb() {
	require.NoError(c.t, c.AppsV1().Deployments("default").Delete(c.t.Context(), "web", meta.DeleteOptions{}))
	require.NoError(c.t, c.PolicyV1().PodDisruptionBudgets("default").Delete(c.t.Context(), "web", meta.DeleteOptions{}))
}
