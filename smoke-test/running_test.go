//go:build linux

package smoke

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// running is a cluster that was built without nodectl.
type running struct {
	*site
	api              cluster
	controller, a, b *bed.Host
	flagsOnHost
}

// flagsOnHost is how an administrator would handle a distribution's kubelet flags.
type flagsOnHost struct {
	service, file string
	// set is a script that gives the kubelet these labels, and requote one that spells its flags differently.
	set     func(labels string) string
	requote string
}

func kubeadmFlags() flagsOnHost {
	return flagsOnHost{
		service: "kubelet", file: "/etc/default/kubelet",
		set: func(labels string) string {
			return `printf '# ours\nOTHER=1\nKUBELET_EXTRA_ARGS=--v=1 --node-labels=` + labels + `\n' >/etc/default/kubelet`
		},
		requote: `sed -i -E "s/\"(.*)--node-labels=([^,]*),([^ \"]*)(.*)\"/'--node-labels \\3 \\1 --node-labels=\"\\2\"\\4'/" /etc/default/kubelet`,
	}
}

func k0sFlags() flagsOnHost {
	const unit = "/etc/systemd/system/k0sworker.service"
	return flagsOnHost{
		service: "k0sworker", file: unit,
		set: func(labels string) string {
			return `sed -i -E '/^ExecStart=/ { s/ --labels[= ][^ ]*//g; s| "--labels=[^ ]*||g; s|$| --labels=` + labels + `| }' ` + unit + `; systemctl daemon-reload`
		},
		requote: `sed -i -E 's/--labels=([^,]*),([^ ]*)/--labels \2 "--labels=\1"/' ` + unit + `; systemctl daemon-reload`,
	}
}

func TestRunningKubeadmCluster(t *testing.T) {
	takeTurn(t)
	s := newSite(t)
	hosts := s.add(bed.Prepared, 3)
	client, err := bed.Kubeadm(t.Context(), hosts[0], hosts[1:]...)
	require.NoError(t, err)
	r := running{s, cluster{t, client}, hosts[0], hosts[1], hosts[2], kubeadmFlags()}
	r.scenarios()
	r.run("rpm layout", running.rpmLayout)
	r.run("transports", running.transports)
	r.run("limit by Node name", running.limitByNodeName)
	r.run("write faults", running.writeFaults)
	r.run("locks", running.locks)
	r.run("forwarding forbidden", running.forwardingForbidden)
	r.run("evictions", running.evictions)
	r.run("reboot", running.reboot)
	r.run("failures", running.failures)
}

func TestRunningK0sCluster(t *testing.T) {
	takeTurn(t)
	binary := bed.RequireK0s(t)
	s := newSite(t)
	hosts := s.add(bed.K0s, 3)
	client, err := bed.K0sCluster(t.Context(), binary, hosts[0], hosts[1:]...)
	require.NoError(t, err)
	r := running{s, cluster{t, client}, hosts[0], hosts[1], hosts[2], k0sFlags()}
	r.scenarios()
	r.run("failures", running.failures)
}

func (r running) scenarios() {
	r.run("apply and delete restart nothing", running.applyAndDelete)
	r.run("install reaches the next registration", running.install)
	r.run("a second apply changes nothing", running.secondApply)
	r.run("install is checked offline", running.offline)
	r.run("dropped install keys are pruned", running.pruneInstall)
	r.run("a changed zone survives a restart", running.zone)
}

// run runs a scenario as a subtest. Each scenario must set up what it needs, so that it can run alone.
func (r running) run(name string, scenario func(running)) {
	r.t.Run(name, func(t *testing.T) {
		r.site, r.api.t = r.in(t), t
		logStart(t, 0)
		scenario(r)
	})
}

func (r running) all() []*bed.Host { return []*bed.Host{r.controller, r.a, r.b} }

func (r running) declare(a, b string) {
	r.write("spec:\n  hosts:\n%s%s%s", entry(r.controller, "controller"), entry(r.a, "worker", a), entry(r.b, "worker", b))
}

// restart returns once the new kubelet has reported.
func (r running) restart(h *bed.Host) {
	r.sh(h, "systemctl stop "+r.service)
	if r.api.has(h.Name) {
		_, err := r.api.CoreV1().Nodes().PatchStatus(r.t.Context(), h.Name, []byte(`{"status":{"nodeInfo":{"bootID":"stale"}}}`))
		require.NoError(r.t, err)
	}
	r.sh(h, "systemctl start "+r.service)
	eventually(r.t, "the kubelet reports", func() bool { return r.api.has(h.Name) && r.api.node(h.Name).Status.NodeInfo.BootID != "stale" })
}

func (r running) applyAndDelete() {
	r.api.patch(r.a.Name, `{"metadata":{"labels":{"rack":"r1","old":"x"}}}`)
	before := r.processes(r.all()...)
	r.declare(`labels: {apply: [node-role.kubernetes.io/worker=, rack=r2], delete: [old]}`, `labels: [node-role.kubernetes.io/worker=]`)
	events := requests(r.t, r.controller.Audit(), func() { r.ok("apply") })

	require.Subset(r.t, r.api.labels(r.a.Name), map[string]string{"node-role.kubernetes.io/worker": "", "rack": "r2"})
	require.NotContains(r.t, r.api.labels(r.a.Name), "old")
	require.Contains(r.t, r.api.labels(r.b.Name), "node-role.kubernetes.io/worker")
	require.Equal(r.t, before, r.processes(r.all()...))
	require.Len(r.t, only(events, "list", "nodes"), 1)
	require.Len(r.t, events.Writes().Where(func(e bed.Event) bool { return e.Code == 200 }), 2)
	r.settled()
}

func (r running) install() {
	r.sh(r.a, r.set("was=here"))
	r.sh(r.a, "chown 0:4 "+r.file+"; chmod 640 "+r.file)
	rest := fmt.Sprintf(`stat -c '%%a %%u %%g' %[1]s; grep -v labels %[1]s`, r.file)
	before, processes := r.sh(r.a, rest), r.processes(r.a)

	r.declare(`labels: {install: [example.com/pool=metal]}, taints: {install: ["slow=1:PreferNoSchedule"]}`, `installFlags: ['--labels="b=1,c=2"']`)
	require.Contains(r.t, r.ok("apply").stdout, "install acts only when a Node registers")
	require.Equal(r.t, before, r.sh(r.a, rest))
	require.Equal(r.t, processes, r.processes(r.a))
	require.NotContains(r.t, r.api.labels(r.a.Name), "example.com/pool")
	r.settled()

	r.api.deleteNode(r.a.Name)
	r.restart(r.a)
	require.Subset(r.t, r.api.labels(r.a.Name), map[string]string{"was": "here", "example.com/pool": "metal"})
	require.Contains(r.t, r.api.taints(r.a.Name), "slow=1:PreferNoSchedule")
	require.Regexp(r.t, `install +example.com/pool=metal at cluster.yaml:4:\d+\n +flags +example.com/pool=metal`, r.ok("status", r.a.Name).stdout)
}

func (r running) secondApply() {
	r.declare(`labels: {install: [x=1, y=2], apply: [rack=r3]}, taints: ["mine=1:PreferNoSchedule"]`, `annotations: {example.com/note: "a, b"}`)
	files := r.files(r.all()...)
	require.Empty(r.t, requests(r.t, r.controller.Audit(), func() { r.exits(2, "plan", "--detailed-exitcode") }).Writes())
	require.Equal(r.t, files, r.files(r.all()...))
	r.ok("apply")

	r.api.patch(r.a.Name, `{"metadata":{"labels":{"theirs":"1"}}}`)
	r.api.taint(r.a.Name, "theirs", core.TaintEffectPreferNoSchedule)
	quoted := r.sh(r.a, "cat "+r.file)
	r.sh(r.a, r.requote)
	require.NotEqual(r.t, quoted, r.sh(r.a, "cat "+r.file))

	files = r.files(r.all()...)
	sessions := func() int {
		return strings.Count(r.sh(r.b, "journalctl --sync; journalctl -t sudo -o cat"), "sh -s")
	}
	before := sessions()
	events := requests(r.t, r.controller.Audit(), func() { r.ok("apply") })
	require.Len(r.t, events, 1, "one list, and no write")
	require.Equal(r.t, files, r.files(r.all()...))
	require.Equal(r.t, before+1, sessions())
}

func (r running) offline() {
	logins := func() string { return r.sh(r.a, "journalctl --sync; journalctl -u ssh -o cat | grep -c Accepted || :") }
	before := logins()
	r.declare(`labels: {install: [node-role.kubernetes.io/x=]}`, `labels: []`)
	r.fails(words("apply"), "cluster.yaml:4:", "node-role.kubernetes.io/x", "apply")
	require.Equal(r.t, before, logins())

	r.declare(`labels: {install: [node.kubernetes.io/out-of-service=NoExecute]}`, `labels: []`)
	require.Regexp(r.t, "Warning: .*taint", r.ok("apply").stderr)
	require.NotEqual(r.t, before, logins(), "logins are counted")
	require.Regexp(r.t, `labels=\S*node.kubernetes.io/out-of-service=NoExecute`, r.sh(r.a, "cat "+r.file))
	require.NotContains(r.t, fmt.Sprint(r.api.taints(r.a.Name)), "out-of-service")
}

func (r running) zone() {
	const zone, region = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
	r.sh(r.b, r.set(zone+"=a,"+region+"=old"))
	r.restart(r.b)
	require.Subset(r.t, r.api.labels(r.b.Name), map[string]string{zone: "a", region: "old"})

	r.declare(`labels: []`, fmt.Sprintf(`labels: {apply: [%s=b], delete: [%s]}`, zone, region))
	r.ok("apply")
	r.restart(r.b)
	require.Equal(r.t, "b", r.api.labels(r.b.Name)[zone])
	require.NotContains(r.t, r.api.labels(r.b.Name), region)
	r.settled()
}

func (r running) failures() {
	extra := r.add(bed.Bare, 2)
	noNode, dead := extra[0], extra[1]
	require.NoError(r.t, dead.Stop())
	r.api.refusePatchesOf(r.b.Name)

	label := "labels: [fresh=yes]"
	r.write("spec:\n  hosts:\n%s", entry(r.controller, "controller")+entry(noNode, "worker", label)+entry(dead, "worker", label)+
		entry(r.a, "worker", label)+entry(r.b, "worker", label))
	result := r.fails(words("apply"), "host "+noNode.Address+": plan: no Node", "host "+dead.Address+": connect: ", "node "+r.b.Name+": patch Nodes: ", "frozen by policy")
	require.Contains(r.t, result.stdout, "Not done (1): node "+r.b.Name)
	require.Equal(r.t, "yes", r.api.labels(r.a.Name)["fresh"])
}
