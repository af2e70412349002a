package fleet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

const (
	cgroupV1       = "cgroup-v1\nyes"
	allowsV1       = "{kind: KubeletConfiguration, failCgroupV1: false}"
	noBridgeFilter = "no-br-netfilter\n6.12.0"
	// crowdedDisk has 10 of 100 GiB free.
	crowdedDisk = "\n10240 102400 1048576"
	hook        = "hooks: {install: {before: [prepare-host]}}"
)

func ignoring(check string) string {
	return "{kind: InitConfiguration, nodeRegistration: {ignorePreflightErrors: [" + check + "]}}"
}

// withoutContainerd is a new host of a system whose repositories have these packages.
func withoutContainerd(fields, system, offers string) machine {
	m := bare(fields, lan1).installable().with("os-release\nID=" + system)
	m.reply, m.offers = strings.Replace(m.reply, hasContainerd, "unused\n", 1), offers
	return m
}

func TestRequirementsOfANewHost(t *testing.T) {
	plain, fit := kubeadmSpec("v1.34.3"), bare("", lan1)
	for name, c := range map[string]struct {
		spec    string
		machine machine
		refusal string
	}{
		"cgroup v1 before 1.35":      {plain, fit.with(cgroupV1), ""},
		"cgroup v2 in 1.35":          {kubeadmSpec("v1.35.0"), fit, ""},
		"cgroup v1 in 1.35":          {kubeadmSpec("v1.35.0"), fit.with(cgroupV1), "it uses cgroup v1, which Kubernetes v1.35.0 refuses"},
		"cgroup v1, half allowed":    {kubeadmSpec("v1.35.0", allowsV1), fit.with(cgroupV1), "list SystemVerification in the InitConfiguration's"},
		"cgroup v1, allowed":         {kubeadmSpec("v1.35.0", allowsV1, ignoring("SystemVerification")), fit.with(cgroupV1), ""},
		"cgroup v1 in k0s":           {"k0s: {version: v1.35.1+k0s.0}", fit.with(cgroupV1), "add --ignore-pre-flight-checks"},
		"cgroup v1 in k0s, allowed":  {"k0s: {version: v1.35.1+k0s.0}", bare("installFlags: [--ignore-pre-flight-checks]", lan1).with(cgroupV1), ""},
		"another certificatesDir":    {kubeadmSpec("v1.34.3", "{kind: ClusterConfiguration, certificatesDir: /srv/pki}"), fit, "sets certificatesDir to /srv/pki"},
		"the usual certificatesDir":  {kubeadmSpec("v1.34.3", "{kind: ClusterConfiguration, certificatesDir: /etc/kubernetes/pki/}"), fit, ""},
		"containerd 1.7 in 1.37":     {kubeadmSpec("v1.37.2"), fit.with("containerd\ncontainerd x 1.7.24~ds1 y"), ""},
		"containerd 1.7 in 1.38":     {kubeadmSpec("v1.38.0"), fit.with("containerd\ncontainerd x 1.7.24~ds1 y"), "is too old for Kubernetes v1.38.0"},
		"an old package":             {kubeadmSpec("v1.38.0"), withoutContainerd("", "debian", "containerd 1.7.24~ds1-6"), "is too old for Kubernetes v1.38.0"},
		"no package":                 {plain, withoutContainerd("", "rhel", ""), "no repository that it reaches offers containerd"},
		"a repository under files":   {plain, withoutContainerd("files: [{dst: /etc/yum.repos.d/a.repo, data: a}]", "rhel", ""), ""},
		"a hook may install it":      {plain, withoutContainerd(hook, "rhel", ""), ""},
		"no br_netfilter":            {plain, fit.with(noBridgeFilter), "install the modules of kernel 6.12.0"},
		"no br_netfilter on RHEL":    {plain, fit.with(noBridgeFilter, "os-release\nID=rocky\nID_LIKE=rhel"), ""},
		"br_netfilter isn't needed":  {kubeadmSpec("v1.34.3", ignoring("FileContent--proc-sys-net-bridge-bridge-nf-call-iptables")), fit.with(noBridgeFilter), ""},
		"a crowded disk":             {plain, fit.with("room /var/lib/containerd" + crowdedDisk), "has 10.0 GiB free, and needs 15.0 GiB, because the kubelet evicts"},
		"a crowded disk in k0s":      {"k0s: {version: v1.34.3+k0s.0}", fit.with("room /var/lib/k0s" + crowdedDisk), "/var/lib/k0s has 10.0 GiB free"},
		"the user's own thresholds":  {kubeadmSpec("v1.34.3", "{kind: KubeletConfiguration, evictionHard: {imagefs.available: 1Gi}}"), fit.with("room /var/lib/containerd" + crowdedDisk), ""},
		"images are on another disk": {plain, fit.with("room /var/lib/containerd"+crowdedDisk, "runtime /etc/containerd/config.toml\nroot = '/data'\nversion = 2\n"), ""},
		"a hook may mount a disk":    {plain, bare(hook, lan1).with("room /var/lib/containerd" + crowdedDisk), ""},
		"a small disk for etcd":      {plain, fit.with("room /var/lib/etcd\n100 100 1048576"), "/var/lib/etcd has 100 MiB free"},
		"an underscore":              {plain, fit.with("hostname\nDB_1.example.com"), "`hostname: db-1`"},
		"a long name in the file":    {plain, bare("hostname: "+strings.Repeat("a", 60)+".example.com", lan1), "can't be a Node's name"},
	} {
		t.Run(name, func(t *testing.T) { planFor(t, c.spec, nil, c.machine).requireRefusal(t, c.refusal) })
	}
}

func TestRequirementsOfAnUpgrade(t *testing.T) {
	const ignored = "{kind: UpgradeConfiguration, apply: {ignorePreflightErrors: [SystemVerification]}}"
	member := bare("", lan1).joined("").with("apiserver\n")
	for name, c := range map[string]struct {
		from, spec string
		machine    machine
		refusal    string
	}{
		"cgroup v1":                   {"v1.34.3", kubeadmSpec("v1.35.0"), member.with(cgroupV1), "it uses cgroup v1"},
		"cgroup v1, allowed too late": {"v1.34.3", kubeadmSpec("v1.35.0", allowsV1, ignored), member.with(cgroupV1), "apply that before the upgrade"},
		"cgroup v1, allowed":          {"v1.34.3", kubeadmSpec("v1.35.0", ignored), member.with(cgroupV1, "kubelet-config\nfailCgroupV1: false"), ""},
		"containerd 1.7 to 1.37":      {"v1.36.1", kubeadmSpec("v1.37.0"), member, ""},
		"containerd 1.7 to 1.38":      {"v1.37.1", kubeadmSpec("v1.38.0"), member, "containerd 1.7.24 is too old"},
		"no upgrade":                  {"v1.38.0", kubeadmSpec("v1.38.0"), member.with(cgroupV1), ""},
	} {
		t.Run(name, func(t *testing.T) {
			node := readyNode("h1", "192.0.2.1")
			node.Status.NodeInfo = corev1.NodeSystemInfo{KubeletVersion: c.from, ContainerRuntimeVersion: "containerd://1.7.24"}
			planFor(t, c.spec, []*corev1.Node{node}, c.machine).requireRefusal(t, c.refusal)
		})
	}
}

func TestContainerdPackage(t *testing.T) {
	const offers = "containerd 1.7.24~ds1-6\ncontainerd.io 1:2.1.4-1"
	for _, c := range []struct{ version, system, want string }{
		{"v1.34.3", "debian", "containerd"}, {"v1.38.0", "debian", "containerd.io"}, {"v1.34.3", "rhel", "containerd.io"},
	} {
		s := planFor(t, kubeadmSpec(c.version), nil, withoutContainerd("", c.system, offers))
		s.requireRefusal(t, "")
		require.Equal(t, c.want, s.install(t)["runtime_package"], c)
	}
}

func TestSwapAtBootIsKeptOff(t *testing.T) {
	for section, want := range map[string]string{
		"fstab-swap\n# swap was on /dev/sda2\nUUID=1 none swap sw 0 0":                "/etc/fstab",
		"fstab-swap\n#/swap.img none swap sw 0 0\n/a none swap noauto\n/b /swap ext4": "",
		"swap-unit\n/run/systemd/generator/swap.target.wants/dev-zram0.swap":          "dev-zram0.swap",
	} {
		m := bare("", lan1).installable().with(section)
		s := planFor(t, kubeadmSpec("v1.34.3"), nil, m)
		require.Equal(t, want, s.Hosts[0].Facts.System.BootSwap)
		require.Equal(t, want != "", s.install(t)["swap_off"] != "")
		require.Empty(t, planFor(t, kubeadmSpec("v1.34.3", "{kind: KubeletConfiguration, failSwapOn: false}"), nil, m).install(t)["swap_off"])
	}
}

func TestOldCNIConfigs(t *testing.T) {
	const (
		declared = "files: [{dst: /etc/cni/net.d/20-own.conf, data: a}]"
		flannel  = "\n---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: f}, spec: {args: [/etc/cni/net.d/10-flannel.conflist]}}"
	)
	plain := kubeadmSpec("v1.34.3")
	for name, c := range map[string]struct{ spec, fields, manifests, found, want string }{
		"one that the user put there":  {spec: plain, found: "10-bridge.conflist"},
		"a plugin with no pods":        {spec: plain, found: "10-calico.conflist calico-kubeconfig", want: "10-calico.conflist"},
		"ahead of a declared file":     {spec: plain, fields: declared, found: "10-bridge.conf 20-own.conf 87-podman.conflist", want: "10-bridge.conf"},
		"ahead of the manifests' file": {spec: plain, manifests: flannel, found: "05-a.json 10-flannel.conflist", want: "05-a.json"},
		"ahead of k0s's own": {spec: "k0s: {version: v1.34.3+k0s.0, config: {spec: {telemetry: {enabled: false}}}}",
			found: "10-flannel.conflist 10-kuberouter.conflist", want: "10-flannel.conflist"},
	} {
		t.Run(name, func(t *testing.T) {
			m := bare(c.fields, lan1).with("cni-files\n" + strings.ReplaceAll(c.found, " ", "\n"))
			m.after = c.manifests
			s := planFor(t, c.spec, nil, m)
			require.Equal(t, c.want, strings.TrimPrefix(strings.Join(s.Hosts[0].SetAside, " "), "/etc/cni/net.d/"))
			require.Equal(t, c.want != "", strings.Contains(fmt.Sprint(s.Consent()), "sets aside"))
		})
	}
}
