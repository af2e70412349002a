//go:build linux

package smoke

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// rpmLayout leaves the deb layout's file in place, where it no longer counts.
func (r running) rpmLayout() {
	r.sh(r.b, `sed -i 's|/etc/default/kubelet|/etc/sysconfig/kubelet|' $(systemctl show -p DropInPaths --value kubelet); systemctl daemon-reload`)
	ignored := r.sh(r.b, "cat /etc/default/kubelet")
	r.declare(`labels: []`, `labels: {install: [layout=rpm]}`)
	r.ok("apply")
	require.Equal(r.t, ignored, r.sh(r.b, "cat /etc/default/kubelet"))
	r.restart(r.b)
	require.Contains(r.t, r.kubeletArgs(r.b), "--node-labels=layout=rpm")
}

func (r running) transports() {
	r.write("spec:\n  hosts:\n"+
		"    - {role: controller, openSSH: {address: %s, user: ops, keyPath: %s}}\n"+
		"    - {ssh: {address: %s, bastion: {address: %s}}, labels: {install: [via=bastion], apply: [via=bastion]}}\n",
		r.controller.Address, r.bed.KeyPath, r.a.Address, r.b.Address)
	r.ok("apply")
	require.Equal(r.t, "bastion", r.api.labels(r.a.Name)["via"])
	require.Contains(r.t, r.sh(r.a, "cat "+r.file), "via=bastion")

	binary, err := os.ReadFile(suite.binary)
	require.NoError(r.t, err)
	r.bed.Mirror.Publish("/nodectl", binary)
	r.sh(r.controller, `cd /tmp; curl -fsSO `+bed.MirrorURL+`/nodectl; chmod +x nodectl
		echo 'spec: {hosts: [{role: controller, localhost: {enabled: true}, labels: {install: [via=local], apply: [via=local]}}]}' | ./nodectl apply -c -`)
	require.Equal(r.t, "local", r.api.labels(r.controller.Name)["via"])
	require.Contains(r.t, r.sh(r.controller, "cat "+r.file), "via=local")
}

// limitByNodeName reaches a host at an address that its Node doesn't have.
func (r running) limitByNodeName() {
	alias := strings.Replace(r.a.Address, "10.77.1.", "10.77.200.", 1)
	r.sh(r.a, "ip route add local "+alias+" dev lo")
	r.write("spec:\n  hosts:\n%s    - {ssh: {address: %s}, labels: [behind=nat]}\n", entry(r.controller, "controller"), alias)
	r.ok("apply", "--limit", r.a.Name)
	require.Equal(r.t, "nat", r.api.labels(r.a.Name)["behind"])
}

func (r running) writeFaults() {
	const state = "cat /etc/default/kubelet; ls -A /etc/default"
	r.declare(`labels: {install: [fault=1]}`, `labels: []`)
	r.sh(r.a, `cp -a /etc/default /tmp/default; mount -t tmpfs -o size=64k tmpfs /etc/default; cp -a /tmp/default/kubelet /etc/default/
		! cat /dev/zero >/etc/default/filler`)
	before := r.sh(r.a, state)
	r.fails(words("apply"), "host "+r.a.Address+": write flags: ", "can't write /etc/default/kubelet")
	require.Equal(r.t, before, r.sh(r.a, state))

	r.sh(r.a, "mount -o remount,ro,size=1m /etc/default")
	r.fails(words("apply"), "Read-only file system")
	require.Equal(r.t, before, r.sh(r.a, state))
	r.sh(r.a, "umount /etc/default")

	// Each fault happens when the new text is written but not yet in place.
	for i, fault := range []string{`kill -9 $PPID`, `kill -9 $(pgrep -f '^sshd: ops')`} {
		r.declare(fmt.Sprintf(`labels: {install: [fault=%d]}`, i+2), `labels: []`)
		old := r.sh(r.a, "cat "+r.file)
		require.NoError(r.t, r.a.WriteFile(r.t.Context(), bed.File{Path: "/usr/local/bin/sync", Content: "#!/bin/sh\nrm $0\n" + fault + "\nsleep 0.5\n"}))
		r.sh(r.a, "chmod +x /usr/local/bin/sync")
		r.fails(words("apply"), "host "+r.a.Address+": write flags: ")
		torn := r.sh(r.a, "cat "+r.file)
		r.ok("apply")
		require.Contains(r.t, []string{old, r.sh(r.a, "cat "+r.file)}, torn)
		require.NotContains(r.t, r.sh(r.a, state), ".nodectl")
		r.settled()
	}
}

func (r running) locks() {
	stall := func() *process {
		require.NoError(r.t, r.a.WriteFile(r.t.Context(), bed.File{
			Path: "/usr/local/bin/sync", Content: "#!/bin/sh\nrm $0\ntouch /tmp/stalled\nwhile [ -e /tmp/stalled ]; do sleep 0.1; done\n",
		}))
		r.sh(r.a, "chmod +x /usr/local/bin/sync")
		p := r.start("", "apply")
		r.sh(r.a, "until [ -e /tmp/stalled ]; do sleep 0.1; done")
		return p
	}
	r.declare(`labels: {install: [lock=1]}`, `labels: []`)
	first := stall()
	r.fails(words("apply"), "another run is changing this host", fmt.Sprintf("pid %d", first.Process.Pid))
	r.exits(2, "plan", "--detailed-exitcode")

	first.kill()
	r.declare(`labels: {install: [lock=2]}`, `labels: []`)
	next := r.start("", "apply")
	time.AfterFunc(time.Second, func() { _, _ = r.a.Exec(r.t.Context(), "rm /tmp/stalled") })
	require.Zero(r.t, next.wait().code, &next.stderr)
	require.Contains(r.t, r.sh(r.a, "cat "+r.file), "lock=2")

	r.declare(`labels: {install: [lock=3]}`, `labels: [interrupted=yes]`)
	interrupted := stall()
	require.NoError(r.t, interrupted.Process.Signal(syscall.SIGINT))
	result := interrupted.wait() // It would hang if it waited for the host.
	require.Equal(r.t, 130, result.code, result)
	require.Contains(r.t, result.stdout, "Not done (2): host "+r.a.Address+", node "+r.b.Name)
	r.sh(r.a, "rm /tmp/stalled")
	r.ok("apply")
	r.settled()
}

func (r running) forwardingForbidden() {
	const reload = "systemctl restart ssh"
	r.sh(r.controller, "echo AllowTcpForwarding no >/etc/ssh/sshd_config.d/forbid.conf; "+reload)
	defer r.sh(r.controller, "rm /etc/ssh/sshd_config.d/forbid.conf; "+reload)
	r.declare(`labels: [direct=yes]`, `labels: []`)
	r.ok("apply")

	rule := "INPUT -p tcp -s " + bed.Gateway + " --syn --dport 6443 -j REJECT"
	r.sh(r.controller, "iptables -A "+rule)
	defer r.sh(r.controller, "iptables -D "+rule)
	r.fails(words("plan"), "forbids TCP forwarding", "AllowTcpForwarding", "--kubeconfig")
}

func (r running) evictions() {
	pods := map[string][]core.Toleration{
		"intolerant":  nil,
		"other-value": {{Key: "drain", Value: "later"}},
		"briefly":     {{Key: "drain", Value: "now", Effect: core.TaintEffectNoExecute, TolerationSeconds: new(int64(2))}},
		"tolerant":    {{Key: "drain", Operator: core.TolerationOpExists}},
	}
	for name, tolerations := range pods {
		r.api.createPod(name, func(pod *core.Pod) { pod.Spec.NodeName, pod.Spec.Tolerations = r.a.Name, tolerations })
	}
	r.api.createPod("elsewhere", func(pod *core.Pod) { pod.Spec.NodeName = r.b.Name })
	for name := range pods {
		r.api.runningOn(name)
	}
	r.declare(`taints: ["drain=now:NoExecute"]`, `labels: []`)
	r.fails(words("apply"), "NoExecute", "--yes")
	require.NotContains(r.t, r.api.taints(r.a.Name), "drain=now:NoExecute")

	var report struct {
		Plan struct{ Impact []struct{ Pod string } }
	}
	require.NoError(r.t, json.Unmarshal([]byte(r.ok("apply", "--yes", "-o", "json").stdout), &report))
	var predicted []string
	for _, impact := range report.Plan.Impact {
		if name, ours := strings.CutPrefix(impact.Pod, "default/"); ours {
			predicted = append(predicted, name)
		}
	}
	require.ElementsMatch(r.t, []string{"intolerant", "other-value", "briefly"}, predicted)
	var left []string
	eventually(r.t, "the pods are evicted", func() bool {
		list, err := r.api.CoreV1().Pods("default").List(r.t.Context(), meta.ListOptions{})
		left = nil
		for _, pod := range list.Items {
			left = append(left, pod.Name)
		}
		return err == nil && len(left) <= 2
	})
	require.ElementsMatch(r.t, []string{"tolerant", "elsewhere"}, left)
}
