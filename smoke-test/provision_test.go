//go:build linux

package smoke

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

func TestKubeadmProvisioning(t *testing.T) {
	takeTurn(t)
	newKubeadmFleet(t, bed.DefaultVersion, false).provisioning()
}

func TestK0sProvisioning(t *testing.T) {
	takeTurn(t)
	newK0sFleet(t).provisioning()
}

func (f *fleet) provisioning() {
	hosts := f.grow("controller+worker", "worker", "worker")
	controller, worker, late := hosts[0], hosts[1], hosts[2]
	f.forget(late)
	f.writeFile("objects.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: from-manifest}\n")
	f.options = "  manifests: [objects.yaml]\n"
	f.set(controller, "noTaints: true")

	f.requiredStep("killed in each phase", func() {
		for _, phase := range []string{"observe", "lock hosts", "stage", "initialise", "apply manifests", "join Nodes"} {
			p := f.start("", "apply", "--debug")
			p.await(`msg="` + phase + ": ")
			// Not at the phase's very start, where it has done nothing yet.
			switch phase {
			case "initialise":
				f.awaitInstalling(controller)
			case "join Nodes":
				f.awaitInstalling(worker)
			}
			p.kill()
		}
		f.ok("apply")
		f.requireWhole()
		_, err := f.api().CoreV1().ConfigMaps("default").Get(f.t.Context(), "from-manifest", meta.GetOptions{})
		require.NoError(f.t, err)
		require.NotContains(f.t, fmt.Sprint(f.api().taints(controller.Name)), "control-plane")
	})
	f.requiredStep("a late host is never schedulable without its keys", func() {
		f.hosts = append(f.hosts, late)
		f.set(late, awkwardSettings(f.kind, "first")...)
		f.requireNoSecretLeaks(late, func() string {
			defer f.watchAdmission(late.Name)()
			return f.ok("apply", "--debug", "-o", "json").String()
		})
		f.requireWhole()
		f.requireAwkwardSettings(late, "first")
	})
	f.step("settings change with consent", func() {
		hooks := func() []string { return words(f.sh(late, "cat /home/ops/hooks.log")) }
		require.Equal(f.t, words("apply.before:ops install.before install.after apply.after"), hooks())
		f.ok("apply")
		require.Len(f.t, hooks(), 6)

		processes := f.processes(f.hosts...)
		f.set(late, awkwardSettings(f.kind, "second")...)
		require.Regexp(f.t, `(?s)~ restart.*environment AWKWARD.*--provider-id|~ restart.*--provider-id.*environment AWKWARD`, f.fails(words("apply"), "restarts 1 host").stdout)
		require.Equal(f.t, processes, f.processes(f.hosts...))
		f.ok("apply", "--yes")
		require.Equal(f.t, processes[:2], f.processes(controller, worker))
		f.requireAwkwardSettings(late, "second")

		requireUndone := func() {
			f.requireAwkwardSettings(late, "second")
			f.set(late, awkwardSettings(f.kind, "second")...)
			f.requireWhole()
		}
		// This kubelet starts, and never reaches the API, because it refuses the server's key.
		stop := f.reportToTheLast(late)
		f.set(late, "environment: {GODEBUG: tlsmaxrsasize=1024}")
		f.fails(words("apply --yes --wait-timeout 15s"), "host "+late.Address+": roll workers: ", "hasn't reported since it was started", "has its old settings again")
		stop()
		requireUndone()

		// The journal outlives a run that is killed while it waits.
		f.set(late, "environment: {GODEBUG: tlsmaxrsasize=1024}")
		killed := f.start("", "apply", "--yes")
		f.sh(late, `timeout 60 sh -c 'until grep -qs tlsmaxrsasize /proc/$(systemctl show -p MainPID --value kubelet k0sworker | grep "^[1-9]")/environ; do sleep 0.1; done'`)
		killed.kill()
		require.Contains(f.t, f.exits(2, "plan", "--detailed-exitcode").stdout, "an earlier restart didn't finish")
		f.set(late, "installFlags: [--kubelet-extra-args=--no-such-flag=1]")
		f.fails(words("apply --yes --wait-timeout 15s"), "host "+late.Address+": roll workers: ", "unknown flag: --no-such-flag", "has its old settings again")
		requireUndone()

		f.set(late)
		f.ok("apply", "--yes")
		require.NotContains(f.t, fmt.Sprint(f.kubeletArgs(late)), "--provider-id")
		require.NotContains(f.t, f.sh(late, "cat /proc/$(pgrep -x kubelet)/environ"), "AWKWARD")
		f.requireWhole()
	})
	f.step("a re-imaged host gets its keys on the old Node", func() {
		api := f.api()
		require.NoError(f.t, worker.Reimage(f.t.Context()))
		f.fails(words("apply"), "another machine is Ready")
		f.markNotReady(worker)
		api.patch(worker.Name, `{"metadata":{"labels":{"example.com/pool":null,"node-role.kubernetes.io/node":null,"theirs":"kept"}}}`)
		if f.kind == bed.Bare {
			f.sh(worker, "ip route add prohibit "+controller.Address)
			f.fails(words("apply"), "can't reach the API at https://"+controller.Address)
			f.sh(worker, "ip route delete prohibit "+controller.Address)
		}
		f.ok("apply")
		f.requireWhole()
		require.Equal(f.t, "kept", api.labels(worker.Name)["theirs"])
	})
	f.step("a host of another cluster is left alone", func() {
		stranger := f.grow("controller+worker")[0]
		ours := f.hosts[:len(f.hosts)-1]
		f.hosts = []*bed.Host{stranger}
		f.save()
		f.ok("apply", "--no-wait")
		f.hosts = append(f.hosts, worker)
		f.save()
		processes := f.processes(worker)
		f.fails(words("apply --yes"), "host "+worker.Address+": plan: it belongs to another cluster")
		f.fails(words("reset --yes --force"), "host "+worker.Address+": plan: it belongs to another cluster")
		require.Equal(f.t, processes, f.processes(worker))
		f.hosts = slices.Clone(ours)
		f.save()
	})
	f.step("reset", func() {
		f.fails(words("reset --yes --limit "+controller.Address), "ends the cluster")
		f.ok("reset", "--yes", "--limit", late.Name)
		require.False(f.t, f.api().has(late.Name))
		f.forget(late)

		require.Contains(f.t, f.fails(words("reset"), "wipes 2 hosts").stdout, "etcd data")
		f.ok("reset", "--yes")
		require.Equal(f.t, []string{"", ""}, f.onEach(f.hosts, `pgrep -x 'etcd|kubelet|k0s|kube-apiserver' || :`))
		f.ok("apply")
		f.requireWhole()
		f.api().createPod("again", func(*core.Pod) {})
		f.api().runningOn("again")
	})
}

// reportToTheLast keeps a Node's heartbeat current for as long as its present kubelet lives, as a busy one would.
func (f *fleet) reportToTheLast(h *bed.Host) (stop func()) {
	nodes, pid := f.api().CoreV1().Nodes(), f.sh(h, "pgrep -x kubelet")
	return meanwhile(f.t, func(ctx context.Context) {
		for {
			now := time.Now().UTC().Format(time.RFC3339)
			if _, err := h.Exec(ctx, "test -d /proc/"+pid); err != nil {
				return
			}
			_, err := nodes.PatchStatus(ctx, h.Name, fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`, now))
			assert.NoError(f.t, err)
		}
	})
}

// awkward is text that a shell, systemd or a format string might act on.
const awkward = `"a'\b$c%d%%${HOME}`

func awkwardSettings(kind bed.Kind, edition string) []string {
	quoted := func(text string) string { return fmt.Sprintf("%q", strings.ReplaceAll(text, "$", "$$")) }
	shellQuoted := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	flag := "--provider-id=" + shellQuoted(edition+awkward)
	if kind == bed.K0s {
		flag = "--kubelet-extra-args=" + shellQuoted(flag)
	}
	return []string{
		"installFlags: [" + quoted(flag) + "]",
		"environment: {AWKWARD: " + quoted(edition+" "+awkward) + "}",
		`hooks: {apply: {before: ["test -e /etc/cni/net.d/10-bed.conflist && echo apply.before:$$USER >>hooks.log"], after: ["echo apply.after >>hooks.log"]}, ` +
			`install: {before: ["echo install.before >>hooks.log"], after: ["echo install.after >>hooks.log"]}}`,
	}
}

func (f *fleet) requireAwkwardSettings(h *bed.Host, edition string) {
	require.Contains(f.t, f.kubeletArgs(h), "--provider-id="+edition+awkward)
	require.Contains(f.t, strings.Split(f.sh(h, "cat /proc/$(pgrep -x kubelet)/environ"), "\x00"), "AWKWARD="+edition+" "+awkward)
}

// watchAdmission fails the test if the Node is ever seen with neither the joining taint nor all its keys.
func (f *fleet) watchAdmission(name string) (stop func()) {
	watcher, err := f.api().CoreV1().Nodes().Watch(f.t.Context(), meta.ListOptions{FieldSelector: "metadata.name=" + name})
	require.NoError(f.t, err)
	var gated, open, exposed int
	halt := meanwhile(f.t, func(context.Context) {
		for event := range watcher.ResultChan() {
			switch node, isNode := event.Object.(*core.Node); {
			case !isNode:
			case slices.Contains(taintsOf(node), "nodectl/joining:NoSchedule"):
				gated++
			case complete(node):
				open++
			default:
				exposed++
			}
		}
	})
	return func() {
		watcher.Stop()
		halt()
		require.Zero(f.t, exposed)
		require.Positive(f.t, gated)
		require.Positive(f.t, open)
	}
}
