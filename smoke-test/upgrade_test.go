//go:build linux

package smoke

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

const (
	kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system "

	// upgradeResult prints all that an upgrade writes on a controller and in the cluster, apart from certificates.
	upgradeResult = `cd /etc/kubernetes; set -- manifests/* /var/lib/kubelet/*.yaml /var/lib/kubelet/*.env
		stat -c '%n %a %U' "$@" *.conf pki/*.* pki/etcd/*; ls -A manifests /var/lib/etcd; find /var/lib/kubelet -maxdepth 1 -name '*nodectl*'; tail -n +1 "$@"; grep server: *.conf
		kubeadm version -o short; kubelet --version; kubectl version --client
		` + kubectl + `get configmap kubeadm-config kubelet-config kube-proxy coredns -o go-template='{{range .items}}{{range .data}}{{.}}{{end}}{{end}}'
		` + kubectl + `get daemonset/kube-proxy deployment/coredns -o jsonpath='{range .items[*]}{.spec}{"\n"}{end}'
		` + kubectl + `get roles,rolebindings,clusterroles,clusterrolebindings -o name | grep kubeadm
		` + kubectl + `get nodes -o jsonpath='{.items[*].metadata.annotations}' | tr , '\n' | grep kubeadm || :`

	plainUpgrade = `cd /usr/local/bin
		fetch() { curl -fsS -o $1.new ` + bed.ReleaseURL + "/" + bed.DefaultVersion + `/bin/linux/amd64/$1; chmod 755 $1.new; mv $1.new $1; }
		fetch kubeadm; kubeadm upgrade apply ` + bed.DefaultVersion + ` --yes --patches /etc/patches
		fetch kubectl; fetch kubelet`
)

// keys returns a line for each of a controller's keys and certificates, which changes with the file.
func (s *site) keys(h *bed.Host) []string {
	return strings.Split(s.sh(h, `cd /etc/kubernetes; md5sum *.conf pki/*.* pki/etcd/*`), "\n")
}

// renewed returns the names of the keys and certificates that are no longer as before.
func (s *site) renewed(h *bed.Host, before []string) (names []string) {
	for _, line := range s.keys(h) {
		if !slices.Contains(before, line) {
			names = append(names, words(line)[1])
		}
	}
	return names
}

// upgradeResult returns the output of that script, without the host's own name and address.
func (s *site) upgradeResult(h *bed.Host) string {
	return regexp.MustCompile(`\b(`+h.Name+`|`+regexp.QuoteMeta(h.Address)+`)\b`).ReplaceAllString(s.sh(h, upgradeResult), "HOST")
}

// etcdVersions returns, as JSON, the version of a controller's etcd and the one that its cluster has agreed on.
func (s *site) etcdVersions(h *bed.Host) string {
	return s.sh(h, "cd /etc/kubernetes/pki/etcd; curl -fsS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key https://127.0.0.1:2379/version")
}

// twin installs one controller of the previous version, with settings and patches.
func twin(t *testing.T) (*fleet, *bed.Host) {
	f := newKubeadmFleet(t, bed.PreviousVersion, false)
	f.options = `  defaults: {files: [{dst: /etc/patches/kubeletconfiguration.yaml, data: "podsPerCore: 90"}, ` +
		`{dst: /etc/patches/etcd.yaml, data: "metadata: {labels: {patched: etcd}}"}, {dst: /etc/patches/kube-scheduler.yaml, data: "metadata: {labels: {patched: scheduler}}"}]}` + "\n"
	h := f.grow("controller")[0]
	f.configure("", `apiServer: {extraArgs: [{name: event-ttl, value: 2h}], extraEnvs: [{name: B, value: b}, {name: A, value: a}]}, `+
		`etcd: {local: {extraArgs: [{name: max-wals, value: "7"}]}}`,
		"{kind: InitConfiguration, patches: {directory: /etc/patches}}", "{kind: KubeletConfiguration, maxPods: 50}")
	f.ok("apply")
	return f, h
}

// TestAnUpgradeEqualsKubeadms upgrades one of two equal clusters with plain kubeadm. In the meantime, nodectl's upgrade of the other meets faults.
func TestAnUpgradeEqualsKubeadms(t *testing.T) {
	takeTurn(t)
	other, reference := twin(t)
	referenceKeys, upgraded := other.keys(reference), make(chan error, 1)
	meanwhile(t, func(ctx context.Context) {
		_, err := reference.Exec(ctx, plainUpgrade)
		upgraded <- err
	})

	f, h := twin(t)
	f.step("etcd 3.5 is restored with its own etcdctl", func() {
		require.Contains(f.t, f.etcdVersions(h), `"etcdserver":"3.5.`)
		f.api().putConfigMap("before-the-backup")
		f.ok("backup", "old.tgz")
		f.api().putConfigMap("after-the-backup")
		f.ok("restore", "--yes", "old.tgz")
		require.True(f.t, f.api().hasConfigMap("before-the-backup"))
		require.False(f.t, f.api().hasConfigMap("after-the-backup"))
	})
	f.version = bed.DefaultVersion
	f.save()
	// failsWith runs an upgrade with one more patch.
	failsWith := func(target, patch string, texts ...string) {
		path := "/etc/patches/" + target + "9+json.json"
		require.NoError(f.t, h.WriteFile(f.t.Context(), bed.File{Path: path, Content: patch}))
		defer f.sh(h, "rm "+path)
		f.fails(words("apply --yes"), texts...)
	}
	state := func(parts string) string {
		node := f.api().node(h.Name)
		require.False(f.t, node.Spec.Unschedulable)
		return node.Status.NodeInfo.KubeletVersion + f.api().stored("kubeadm-config") +
			f.sh(h, "kubeadm version; kubelet --version; cd /etc/kubernetes/manifests; cat "+parts+" /var/lib/kubelet/*.yaml /var/lib/kubelet/*.env")
	}
	f.step("a failed preflight drains nothing", func() {
		pods := func() string { return f.sh(h, kubectl+"get pods -l k8s-app=kube-dns -o name") }
		editCorefile := func(from, to string) {
			f.sh(h, kubectl+"get configmap coredns -o yaml | sed 's/"+from+"/"+to+"/' | "+kubectl+"replace -f -")
		}
		eventually(f.t, "CoreDNS runs", func() bool { return strings.Count(f.sh(h, kubectl+"get pods -l k8s-app=kube-dns"), "Running") == 2 })
		before, podsBefore := state("*"), pods()
		editCorefile("loadbalance", "homemade")
		shown := f.fails(words("apply --yes"), "check upgrade: ", "CoreDNSUnsupportedPlugins").stdout
		require.Contains(f.t, shown, "removed from etcd 3.5.21 can come back")
		editCorefile("homemade", "loadbalance")
		require.Equal(f.t, before, state("*"))
		require.Equal(f.t, podsBefore, pods())
	})
	f.step("an etcd that leaves its data unreadable is rolled back", func() {
		before := state("*")
		// etcd 3.6 lives long enough to raise the cluster's version, which 3.5 then refuses. It lets no client in.
		failsWith("etcd", `[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--trusted-ca-file=/etc/kubernetes/pki/etcd/peer.crt"},
			{"op": "replace", "path": "/spec/containers/0/startupProbe", "value": {"tcpSocket": {"port": 1}, "periodSeconds": 1, "failureThreshold": 8}}]`,
			"etcd doesn't stay up", "has its old settings again")
		require.Equal(f.t, before, state("*"))
		require.Equal(f.t, "member\nmember.failed-upgrade", f.sh(h, "ls /var/lib/etcd; rm -r /var/lib/etcd/member.failed-upgrade"))
	})
	f.step("an API server that doesn't start is rolled back, and a healthy etcd is not", func() {
		before, etcd := state("kube-*"), f.sh(h, "grep image: /etc/kubernetes/manifests/etcd.yaml")
		failsWith("kube-apiserver", `[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--gone"}]`, "unknown flag: --gone", "has its old settings again")
		require.Equal(f.t, before, state("kube-*"))
		require.NotEqual(f.t, etcd, f.sh(h, "grep image: /etc/kubernetes/manifests/etcd.yaml"))
	})
	f.step("an upgrade that stops after the restart is still pending", func() {
		failsWith("corednsdeployment", `[{"op": "remove", "path": "/spec/nothing"}]`, "addon/coredns")
		eventually(f.t, "the new kubelet reports", func() bool { return f.api().node(h.Name).Status.NodeInfo.KubeletVersion == bed.DefaultVersion })
		require.Contains(f.t, f.exits(2, "plan", "--detailed-exitcode").stdout, "upgrade "+bed.PreviousVersion+" -> "+bed.DefaultVersion)
	})
	f.step("the result is kubeadm's", func() {
		keys := f.keys(h)
		f.ok("apply", "--yes")
		f.requireWhole()
		require.False(f.t, f.api().node(h.Name).Spec.Unschedulable)
		require.Contains(f.t, f.etcdVersions(h), `"etcdcluster":"3.6.`)
		require.Empty(f.t, f.sh(h, "find /etc/kubernetes -name 'kubeadm-backup-manifests-*'"), "kubeadm replaced no part itself")

		require.NoError(f.t, <-upgraded)
		assert.Equal(f.t, other.in(f.t).upgradeResult(reference), f.upgradeResult(h))
		require.Contains(f.t, f.renewed(h, keys), "pki/etcd/peer.crt")
		require.Equal(f.t, other.in(f.t).renewed(reference, referenceKeys), f.renewed(h, keys))
	})
}

// rollBackEtcdOn runs an upgrade in which the new etcd of one of the later controllers doesn't start.
func (f *fleet) rollBackEtcdOn(h *bed.Host) {
	const manifests = "cat /etc/kubernetes/manifests/*"
	plain, before := f.distro, f.sh(h, manifests)
	f.distro = strings.Replace(plain, "    config:\n", "    config:\n      - {kind: UpgradeConfiguration, node: {patches: {directory: /srv/patches}}}\n", 1)
	f.save()
	patch := `[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--gone"}]`
	require.NoError(f.t, h.WriteFile(f.t.Context(), bed.File{Path: "/srv/patches/etcd+json.json", Content: patch}))
	f.fails(words("apply --yes"), "host "+h.Address+": roll controllers: etcd doesn't stay up", "has its old settings again")
	require.Equal(f.t, before, f.sh(h, manifests))
	require.Equal(f.t, "member", f.sh(h, "ls /var/lib/etcd"), "one of several members never goes back to a copy")
	node := f.api().node(h.Name)
	require.Equal(f.t, bed.PreviousVersion, node.Status.NodeInfo.KubeletVersion)
	require.False(f.t, node.Spec.Unschedulable)
	f.distro = plain
	f.save()
}

// requireKubeadmsManifests checks that kubeadm's own upgrade of a controller finds nothing to change in its manifests.
func (s *site) requireKubeadmsManifests(h *bed.Host) {
	out := s.sh(h, "timeout 30 kubeadm upgrade node phase control-plane --certificate-renewal=false; rm -r /etc/kubernetes/tmp/kubeadm-backup-*")
	require.Equal(s.t, 4, strings.Count(out, "are equal, skipping upgrade"), out)
}

// watchAddons fails the test if kube-proxy gets a version before all API servers have it, or if it lacks that version when the watch is stopped.
func (f *fleet) watchAddons(controllers []*bed.Host, version string) (stop func()) {
	api, early := f.api(), false
	upgraded := func(ctx context.Context) bool {
		set, err := api.AppsV1().DaemonSets("kube-system").Get(ctx, "kube-proxy", meta.GetOptions{})
		return err == nil && strings.HasSuffix(set.Spec.Template.Spec.Containers[0].Image, version)
	}
	halt := meanwhile(f.t, func(ctx context.Context) {
		for ctx.Err() == nil && !upgraded(ctx) {
			time.Sleep(time.Second)
		}
		early = slices.ContainsFunc(controllers, func(h *bed.Host) bool {
			_, err := h.Exec(context.WithoutCancel(ctx), "grep -q kube-apiserver:"+version+" /etc/kubernetes/manifests/kube-apiserver.yaml")
			return err != nil
		})
	})
	return func() {
		halt()
		require.False(f.t, early, "kube-proxy was upgraded before the last controller")
		require.True(f.t, upgraded(f.t.Context()))
	}
}
