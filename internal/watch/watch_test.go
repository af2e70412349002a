package watch_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const labelAll = `spec: {groups: [{name: all, nodes: ["*"], labels: [k=v]}]}`

func TestNewNodeGetsItsKeysAndIdleWatchWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, labelAll, readyNode("a")).start()
		f.put(readyNode("b"))
		require.Equal(t, "v", f.Node("b").Labels["k"])
		f.after(time.Minute, func() {})
		require.Equal(t, 2, f.patches)
		require.Equal(t, "0", f.metric("failures_total"))
	})
}

func TestFileForAnotherClusterIsRefusedAtTheStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, `spec: {groups: [{name: all, nodes: ["*"], labels: [k=v]}], hosts: [{hostname: staging}]}`, readyNode("a"))
		require.ErrorContains(t, f.watcher.Run(t.Context()), "wrong cluster")
		require.Zero(t, f.patches)
	})
}

func TestReloadStaysOnItsCluster(t *testing.T) {
	const (
		file        = `spec: {groups: [{name: all, nodes: ["*"], labels: [k=%s]}], %s}`
		controller  = "hosts: [{hostname: a, role: controller, ssh: {address: one}}]"
		controllers = "hosts: [{hostname: a, role: controller, ssh: {address: one}}, {hostname: b, role: controller, ssh: {address: two}}]"
		another     = "hosts: [{hostname: a, role: controller, ssh: {address: other}}]"
	)
	for name, c := range map[string]struct {
		before, after      string
		fromFlags, reloads bool
	}{
		"another context":            {before: "kubeconfig: {context: one}", after: "kubeconfig: {context: two}"},
		"a kubeconfig is added":      {after: "kubeconfig: {path: /other}"},
		"another controller":         {before: controller, after: another},
		"a first controller":         {after: controller},
		"no controller any more":     {before: controller},
		"hosts that match no Node":   {after: "hosts: [{hostname: staging}]", fromFlags: true},
		"one more controller":        {before: controller, after: controllers, reloads: true},
		"flags chose the cluster":    {after: "kubeconfig: {context: two}", fromFlags: true, reloads: true},
		"the kubeconfig is the same": {before: "kubeconfig: {context: one}, " + controller, after: "kubeconfig: {context: one}, " + another, reloads: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, fmt.Sprintf(file, "old", c.before), readyNode("a"), readyNode("b"))
				f.watcher.ClusterFromFlags = c.fromFlags
				f.start().write(fmt.Sprintf(file, "new", c.after))
				require.Equal(t, c.reloads, f.Node("a").Labels["k"] == "new")
				require.Equal(t, c.reloads, f.metric("file_valid") == "1")
				require.Equal(t, !c.reloads, f.logged(" cluster: ") == 1)
			})
		})
	}
}

func TestLostAccessIsCountedAndNotReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, labelAll, readyNode("a")).start()
		require.Equal(t, http.StatusOK, f.get("/readyz").Code)
		f.after(time.Minute, func() { f.accessErr = apierrors.NewUnauthorized("revoked") })
		require.Equal(t, http.StatusServiceUnavailable, f.get("/readyz").Code)
		require.NotEqual(t, "0", f.metric("failures_total"))
		require.Equal(t, 1, f.logged("revoked"))
		f.after(10*time.Second, func() { f.accessErr = nil })
		require.Equal(t, http.StatusOK, f.get("/readyz").Code)
	})
}

func TestForbiddenPatchIsNotReadyUntilARetrySucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, labelAll, readyNode("a"))
		f.patchErr = apierrors.NewForbidden(corev1.Resource("nodes"), "a", errors.New("no right to patch"))
		f.start().after(time.Minute, func() {})
		require.Equal(t, http.StatusServiceUnavailable, f.get("/readyz").Code)
		require.Equal(t, 1, f.logged("no right to patch"))
		f.after(time.Minute, func() { f.patchErr = nil })
		require.Equal(t, "v", f.Node("a").Labels["k"])
		require.Equal(t, http.StatusOK, f.get("/readyz").Code)
	})
}

func TestOnlyTheLabelThatADaemonSetNeedsWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "spec: {hosts: [{hostname: a, labels: [gpu=no, rack=r1]}]}", readyNode("a", "gpu=yes"))
		f.sets = []*appsv1.DaemonSet{{}}
		f.sets[0].Spec.Template.Spec.NodeSelector = map[string]string{"gpu": "yes"}
		f.start().after(time.Minute, func() {})
		require.Equal(t, map[string]string{"gpu": "yes", "rack": "r1"}, f.Node("a").Labels)
		require.Equal(t, 1, f.logged("leaving label gpu:"))
		require.Equal(t, "1", f.metric("drifted_nodes"))
		f.after(10*time.Second, func() { f.sets = nil })
		require.Equal(t, "no", f.Node("a").Labels["gpu"])
		require.Equal(t, "0", f.metric("drifted_nodes"))
	})
}

func TestUnreadableDaemonSetsHoldBackOnlyLabels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "spec: {hosts: [{hostname: a, labels: [k=v], annotations: {note: x}}]}", readyNode("a"))
		f.setsErr = errors.New("server error")
		f.start()
		require.Empty(t, f.Node("a").Labels)
		require.Equal(t, "x", f.Node("a").Annotations["note"])
		require.NotEqual(t, "0", f.metric("failures_total"))
		f.after(time.Second, func() { f.setsErr = apierrors.NewForbidden(appsv1.Resource("daemonsets"), "", errors.New("no right")) })
		require.Equal(t, "v", f.Node("a").Labels["k"])
	})
}

func TestTaintOnEveryWorkerWaitsForConsentOrAnotherWorker(t *testing.T) {
	const file = `spec: {groups: [{name: all, nodes: ["w*"], labels: [k=v], taints: ["t:NoSchedule"]}]}`
	var workers []*corev1.Node
	for i := range 150 { // More than one batch.
		workers = append(workers, readyNode(fmt.Sprint("w", i)))
	}
	tainted := func(f *fixture) (count int) {
		for _, node := range f.Nodes() {
			count += len(node.Spec.Taints)
		}
		return count
	}
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, file, workers...).start()
		require.Zero(t, tainted(f))
		require.Equal(t, "v", f.Node("w0").Labels["k"])
		f.after(10*time.Second, func() { f.store(readyNode("other")) })
		require.Equal(t, len(workers), tainted(f))
	})
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, file, workers...)
		f.watcher.Yes = true
		require.Equal(t, len(workers), tainted(f.start()))
	})
}

func TestControlPlaneTaintStaysWithoutConsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := readyNode("c")
		node.Spec.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}}
		f := newFixture(t, "spec: {hosts: [{hostname: c, taints: {delete: [node-role.kubernetes.io/control-plane]}}]}", node).start()
		require.Zero(t, f.patches)
		require.Equal(t, 1, f.logged("needs consent"))
	})
}

func TestWithheldKeyIsReportedAndSetOnceTheHostHasItsNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, `spec: {groups: [{name: all, nodes: ["*"], labels: [k=group]}], hosts: [{hostname: a}, {ssh: {address: late}, labels: [k=own]}]}`,
			readyNode("a"), readyNode("b")).start()
		require.Empty(t, f.Node("b").Labels)
		require.Positive(t, f.logged("not changing label k"))
		require.Equal(t, "1", f.metric("drifted_nodes"))
		f.after(10*time.Second, func() { f.store(readyNode("late")) })
		require.Equal(t, "group", f.Node("b").Labels["k"])
		require.Equal(t, "own", f.Node("late").Labels["k"])
	})
}

func TestKeyThatIsChangedBackGetsABackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, labelAll, readyNode("a")).start()
		for range 3 {
			require.Equal(t, "v", f.Node("a").Labels["k"])
			f.put(readyNode("a", "k=rival"))
		}
		f.after(4*time.Second, func() {})
		require.Equal(t, "rival", f.Node("a").Labels["k"])
		f.after(time.Second, func() {})
		require.Equal(t, "v", f.Node("a").Labels["k"])
	})
}
