//go:build linux

package smoke

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

func TestKubeadmLife(t *testing.T) {
	takeFirstTurn(t)
	newKubeadmFleet(t, bed.PreviousVersion, true).life(bed.DefaultVersion)
}

func TestK0sLife(t *testing.T) {
	takeTurn(t)
	f, next := newK0sFleet(t), ""
	if binary := os.Getenv(nextK0sVariable); binary != "" {
		next = f.publishK0s(binary)
	}
	f.life(next)
}

func (f *fleet) life(next string) {
	hosts := f.grow("controller", "controller", "controller+worker", "worker", "worker", "controller")
	controllers, workers, spare := hosts[:3], hosts[3:5], hosts[5]
	f.forget(spare)

	f.requiredStep("bare hosts become a cluster", func() {
		f.set(workers[1], "labels: [disk=ssd]")
		files := f.files(f.hosts...)
		require.Contains(f.t, f.exits(2, "plan", "--detailed-exitcode").stdout, "start a new cluster")
		require.Equal(f.t, files, f.files(f.hosts...))

		// The phases that only several controllers have, or that come last, are interrupted here.
		killed := f.start("", "apply", "--debug")
		killed.await(`msg="join controllers: `)
		f.awaitInstalling(controllers[1])
		killed.kill()
		killed = f.start("", "apply", "--debug")
		killed.await(`msg="wait until Ready: `)
		killed.kill()

		f.ok("apply", "--kubeconfig-out", "admin.conf")
		require.NoError(f.t, bed.WaitReady(f.t.Context(), f.api(), slices.DeleteFunc(slices.Clone(f.hosts), func(h *bed.Host) bool { return !f.hasNode(h) })...))
		f.requireWhole()
		require.ElementsMatch(f.t, addresses(controllers...), f.etcdMembers())
		f.requireKubeconfig("admin.conf", workers[0].Name)
		f.api().createPod("picky", func(pod *core.Pod) { pod.Spec.NodeSelector = map[string]string{"disk": "ssd"} })
		require.Equal(f.t, workers[1].Name, f.api().runningOn("picky"))
	})
	f.step("upgrade", func() {
		if next == "" {
			f.t.Skip("set " + nextK0sVariable + " to a newer k0s binary")
		}
		f.upgrade(next, workers)
	})
	if f.kind == bed.Bare {
		f.step("approve", func() { f.approve(workers[0]) })
		f.step("hook output", func() { f.hookOutput(workers[0]) })
	}
	f.step("operations", f.operate)
	f.requiredStep("a controller is replaced", func() {
		leaving := controllers[2]
		f.set(leaving, "reset: true")
		f.fails(words("apply"), "removes 1 host", "--yes")
		f.ok("apply", "--yes")
		require.ElementsMatch(f.t, addresses(controllers[:2]...), f.etcdMembers())
		require.Empty(f.t, f.sh(leaving, `pgrep -x 'etcd|kubelet|k0s' || :; grep -rs example.com/pool /etc || :`))
		f.settled()

		f.forget(leaving)
		f.hosts = append(f.hosts, spare)
		f.save()
		f.ok("apply")
		require.ElementsMatch(f.t, addresses(controllers[0], controllers[1], spare), f.etcdMembers())
		f.requireWhole()
	})
	f.step("a controller is re-imaged", func() {
		require.NoError(f.t, spare.Reimage(f.t.Context()))
		if f.hasNode(spare) {
			f.markNotReady(spare)
		}
		f.ok("apply")
		require.ElementsMatch(f.t, addresses(controllers[0], controllers[1], spare), f.etcdMembers())
		f.requireWhole()
		if f.kind == bed.K0s { // It has no load balancer here.
			f.fails(words("reset --yes --limit "+controllers[0].Address), "would be cut off")
		}
	})
	f.step("a lost controller", func() {
		require.NoError(f.t, spare.Stop())
		// While its hardware address is remembered, each try costs a whole timeout.
		require.NoError(f.t, f.bed.Command(f.t.Context(), "ip", "neigh", "flush", "to", spare.Address).Run())
		f.set(controllers[1], "reset: true")
		f.fails(words("apply --yes"), "etcd would lose its quorum")
		f.set(controllers[1])

		// With the first in the file down, another leads to the API.
		first := f.hosts
		f.hosts = append([]*bed.Host{spare}, first[:len(first)-1]...)
		f.set(workers[0], "labels: [despite=it]")
		f.fails(words("apply"), "host "+spare.Address+": connect")
		f.hosts = first
		require.Equal(f.t, "it", f.api().labels(workers[0].Name)["despite"])

		if f.hasNode(spare) {
			f.markNotReady(spare)
		}
		f.set(spare, "reset: true")
		f.fails(words("apply --yes"), "--force")
		f.agreeing().runbook("A host is dead")
		f.forget(spare)
		require.ElementsMatch(f.t, addresses(controllers[:2]...), f.etcdMembers())
		f.requireWhole()
	})
}

// markNotReady does at once what the controller manager does for a silent Node after most of a minute.
func (f *fleet) markNotReady(h *bed.Host) {
	_, err := f.api().CoreV1().Nodes().PatchStatus(f.t.Context(), h.Name, []byte(`{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`))
	require.NoError(f.t, err)
}

func (f *fleet) requireKubeconfig(name, node string) {
	info, err := os.Stat(f.path(name))
	require.NoError(f.t, err)
	require.Equal(f.t, os.FileMode(0o600), info.Mode())
	out, err := f.bed.Command(f.t.Context(), "kubectl", "--kubeconfig", f.path(name), "get", "nodes").CombinedOutput()
	require.NoError(f.t, err, "%s", out)
	require.Contains(f.t, string(out), node)
}

func (f *fleet) upgrade(next string, workers []*bed.Host) {
	api, current := f.api(), f.version
	for _, refused := range [][2]string{{"v1.31.0", "downgrade"}, {"v1.39.0", "skip a minor version"}} {
		f.version = refused[0]
		f.save()
		f.fails(words("apply --yes"), refused[1])
	}
	const replicas, needed = 3, 2
	api.createWeb(replicas, needed)
	cordoned := f.hosts[2].Name
	api.patch(cordoned, `{"spec":{"unschedulable":true}}`)
	f.version = next
	f.save()
	require.Contains(f.t, f.fails(words("apply"), "upgrades 5 hosts").stdout, "upgrade "+current+" -> "+next)

	watches := []func(){f.guard(needed)}
	if f.kind == bed.Bare {
		watches = append(watches, f.watchAPI(f.hosts[:3]), f.watchAddons(f.hosts[:3], next))
	}
	if f.kind == bed.Bare {
		f.rollBackEtcdOn(f.hosts[1])
	}
	killed := f.start("", "apply", "--yes", "--debug")
	killed.await("roll workers: host")
	eventually(f.t, "a worker is cordoned", func() bool {
		return api.node(workers[0].Name).Spec.Unschedulable || api.node(workers[1].Name).Spec.Unschedulable
	})
	killed.kill()
	f.t.Log(&killed.stderr)

	f.ok("apply", "--yes", "--limit", workers[0].Name)

	// The last worker can't be drained at first.
	last := workers[1]
	api.createPod("held", func(pod *core.Pod) { pod.Labels, pod.Spec.NodeName = map[string]string{"app": "held"}, last.Name })
	api.runningOn("held")
	api.createBudget("held", 1)
	processes := f.processes(last)
	eventually(f.t, "the plan sees the budget", func() bool {
		return strings.Contains(f.start("", "plan").wait().stderr, "PodDisruptionBudget default/held")
	})
	require.Contains(f.t, f.fails(words("apply --yes"), "default/held: plan: it allows no disruption").stdout, "lost for good")
	require.Equal(f.t, processes, f.processes(last))
	require.False(f.t, api.node(last.Name).Spec.Unschedulable)

	f.agreeing().runbook("A drain is stuck", "database", "held")
	for _, stop := range watches {
		stop()
	}
	f.requireWhole()
	kubernetes, _, _ := strings.Cut(next, "+")
	for _, h := range f.hosts {
		if f.kind == bed.K0s {
			require.Equal(f.t, next, f.sh(h, "/proc/$(pgrep -xo k0s)/exe version"))
		}
		if f.kind == bed.Bare && f.roles[h] != "worker" {
			f.requireKubeadmsManifests(h)
		}
		if f.hasNode(h) {
			node := api.node(h.Name)
			require.Equal(f.t, h.Name == cordoned, node.Spec.Unschedulable, h.Name)
			require.Contains(f.t, node.Status.NodeInfo.KubeletVersion, kubernetes)
			require.Contains(f.t, strings.Join(f.kubeletArgs(h), " "), "example.com/pool=metal")
		}
	}
	api.deleteWeb()
	api.patch(cordoned, `{"spec":{"unschedulable":null}}`)
}

// guard fails the test if etcd loses its quorum or the web pods fall under their budget, until it is stopped.
func (f *fleet) guard(needed int) (stop func()) {
	t, controllers := f.t, f.hosts[:3]
	var apis []cluster
	for _, h := range controllers {
		apis = append(apis, f.cluster(h))
	}
	fewestEtcds, fewestPods, samples := len(controllers), needed+1, 0
	halt := meanwhile(t, func(ctx context.Context) {
		for turn := 0; ctx.Err() == nil; turn++ {
			serving := 0
			for _, h := range controllers {
				if _, err := h.Exec(context.WithoutCancel(ctx), "grep -q ':094C 00000000:0000 0A' /proc/net/tcp"); err == nil {
					serving++
				}
			}
			fewestEtcds = min(fewestEtcds, serving)
			request, cancel := context.WithTimeout(ctx, time.Second)
			if pods, err := apis[turn%len(apis)].CoreV1().Pods("default").List(request, meta.ListOptions{LabelSelector: "app=web"}); err == nil {
				samples++
				fewestPods = min(fewestPods, len(slices.DeleteFunc(pods.Items, func(pod core.Pod) bool {
					return pod.DeletionTimestamp != nil || pod.Status.Phase != core.PodRunning
				})))
			}
			cancel()
			time.Sleep(300 * time.Millisecond)
		}
	})
	return func() {
		halt()
		require.Greater(t, samples, 10)
		require.GreaterOrEqual(t, fewestEtcds, 2)
		require.GreaterOrEqual(t, fewestPods, needed)
	}
}

func (c cluster) createWeb(replicas, needed int32) {
	labels := map[string]string{"app": "web"}
	_, err := c.AppsV1().Deployments("default").Create(c.t.Context(), &apps.Deployment{
		Name: "web",
		Spec: apps.DeploymentSpec{
			Replicas: &replicas, Selector: &meta.LabelSelector{MatchLabels: labels},
			Template: core.PodTemplateSpec{ObjectMeta: meta.ObjectMeta{Labels: labels}, Spec: pauseSpec()},
		},
	}, meta.CreateOptions{})
	require.NoError(c.t, err)
	c.createBudget("web", needed)
	eventually(c.t, "the Deployment is up", func() bool {
		budget, err := c.PolicyV1().PodDisruptionBudgets("default").Get(c.t.Context(), "web", meta.GetOptions{})
		return err == nil && budget.Status.CurrentHealthy == replicas
	})
}

func (c cluster) createBudget(app string, needed int32) {
	_, err := c.PolicyV1().PodDisruptionBudgets("default").Create(c.t.Context(), &policy.PodDisruptionBudget{
		Name: app,
		Spec: policy.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(needed)), Selector: &meta.LabelSelector{MatchLabels: map[string]string{"app": app}}},
	}, meta.CreateOptions{})
	require.NoError(c.t, err)
}
