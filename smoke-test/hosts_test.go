//go:build linux

package smoke

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

const swapIsOn = `printf 'Filename Type Size Used Priority\n/swap.img file 1024 0 -2\n' >/proc/swaps`

// nodeAddresses returns the addresses that a host's Node has registered.
func (c cluster) nodeAddresses(h *bed.Host) (found []string) {
	for _, address := range c.node(h.Name).Status.Addresses {
		if address.Type == core.NodeInternalIP {
			found = append(found, address.Address)
		}
	}
	return found
}

// rename gives a host a name that the hostname program would refuse. Its own UTS namespace holds the name.
func (s *site) rename(h *bed.Host, name string) {
	s.sh(h, "mount --mkdir -t proc proc /run/proc; echo "+name+" >/run/proc/sys/kernel/hostname; umount /run/proc")
}

func (f *fleet) requireDualStack() {
	f.t.Helper()
	f.requireWhole()
	for _, h := range f.hosts {
		require.Equal(f.t, []string{h.Address, h.Address6()}, f.api().nodeAddresses(h))
	}
}

func TestUnfitHostsAreRefusedInThePlan(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, "v1.38.0", false)
	hosts := f.grow("controller", "worker", "worker", "worker")
	f.sh(hosts[0], "for dir in containerd k0s; do mount --mkdir -t tmpfs -o size=200m tmpfs /var/lib/$dir; done")
	f.rename(hosts[0], "db_1")
	f.rename(hosts[1], strings.Repeat("a", 64))
	f.bed.Mirror.Publish("/apt-without-containerd/Packages", []byte("Package: other\nVersion: 1\nArchitecture: all\n"))
	f.sh(hosts[1], "sed -i s,/apt,/apt-without-containerd, /etc/apt/sources.list")
	f.sh(hosts[2], "mount -t tmpfs tmpfs /proc/sys/net/bridge")
	for _, h := range hosts[2:] {
		require.NoError(t, h.AddNAT(t.Context()))
	}
	f.set(hosts[3], "privateInterface: nat0")

	refusal := func(h *bed.Host, text string) string { return "host " + h.Address + ": preflight: " + text }
	common := []string{
		refusal(hosts[0], `"db_1" can't be a Node's name`), "`hostname: db-1`", "has 200 MiB free, and needs 1.0 GiB",
		"`hostname: " + strings.Repeat("a", 63) + "`",
		refusal(hosts[2], "its kernel lacks the module br_netfilter"),
		refusal(hosts[3], "its address, "+bed.NATAddress+", is also that of host "+hosts[2].Address),
	}
	if f.sh(hosts[2], "stat -f -c %T /sys/fs/cgroup") != "cgroup2fs" { // A host has the machine's version.
		common = append(common, "preflight: it uses cgroup v1")
	}
	files := f.files(hosts...)
	f.fails(words("apply"), append(common,
		refusal(hosts[1], "it has no containerd, and no repository that it reaches offers"), "is too old for Kubernetes v1.38.0: install 2.0.0")...)
	require.Equal(t, files, f.files(hosts...))
	require.Empty(t, f.sh(hosts[0], "find /var/lib/apt/lists -type f ! -name lock"))

	f.write("spec:\n  k0s: {version: v1.35.1+k0s.0}\n  hosts:\n%s", entry(hosts[0], "controller+worker")+
		entry(hosts[1], "worker")+entry(hosts[2], "worker")+entry(hosts[3], "worker", "privateInterface: nat0"))
	f.fails(words("plan"), common...)
}

// TestDualStackOnAwkwardHosts builds one cluster on hosts that each have several quirks.
func TestDualStackOnAwkwardHosts(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, bed.DefaultVersion, false)
	hosts := f.grow("controller", "controller", "worker")
	first, second, worker := hosts[0], hosts[1], hosts[2]
	f.distro = strings.Replace(f.distro, "podSubnet: 10.244.0.0/16", `podSubnet: "10.244.0.0/16,fd44::/56", serviceSubnet: "10.96.0.0/12,fd96::/112"`, 1) +
		"    endpoint: " + first.Address + "\n"
	for _, h := range []*bed.Host{first, worker} {
		require.NoError(t, h.AddNAT(t.Context()))
	}
	f.sh(second, "ip route delete default")
	for _, h := range hosts {
		require.NoError(t, h.AddIPv6(t.Context()))
	}
	f.onEach(hosts[:2], "mkdir -p /disk/lost+found; mount --mkdir --bind /disk /var/lib/etcd")
	f.rename(first, "db_1")
	f.sh(first, "mkdir /run/crio; ln -s /run/containerd/containerd.sock /run/crio/crio.sock")
	f.set(first, "hostname: "+first.Name)
	f.set(second, fmt.Sprintf(`privateAddress: ["%s", %s]`, second.Address6(), second.Address))

	const oldConfig = "/etc/cni/net.d/05-cilium.conflist"
	f.sh(worker, "echo /swap.img none swap sw 0 0 >>/etc/fstab; mkdir -p /etc/cni/net.d; echo '{}' >"+oldConfig)
	f.shim(worker, "swapoff", "echo Filename >/proc/swaps")

	f.requiredStep("install", func() {
		f.fails(words("apply"), "sets aside an earlier network config on 1 host")
		// This apt-get holds the lock until nodectl's own has been refused once.
		f.sh(worker, `systemd-run -q apt-get update -o 'APT::Update::Pre-Invoke::=touch /run/held; until [ -e /run/refused ]; do sleep 0.1; done'
			timeout 10 sh -c 'until [ -e /run/held ]; do sleep 0.1; done'`)
		f.shim(worker, "apt-get", `/usr/bin/apt-get "$@" || { touch /run/refused; exit 100; }`)
		shown := f.ok("apply", "--yes").stdout
		require.Contains(f.t, shown, "use the address "+worker.Address+" and "+worker.Address6())
		require.Contains(f.t, shown, "because /etc/fstab turns it on at boot")
		f.requireDualStack()
		require.ElementsMatch(f.t, addresses(first, second), f.etcdMembers())
		require.Equal(f.t, "{}", f.sh(worker, "test -e /run/refused; test ! -e "+oldConfig+"; cat "+oldConfig+".before-nodectl"))
	})
	f.step("a Node keeps its address", func() {
		f.set(second)
		f.set(worker, "privateAddress: "+worker.Address)
		f.sh(first, "ip route replace default via "+bed.Gateway)
		f.settled()
	})
	f.step("kubeadm works where the host's name has an underscore", func() {
		f.ok("apply", "--renew-certs", "--yes", "--limit", first.Name)
	})
	f.step("swap that comes back", func() {
		require.Equal(f.t, "Filename", f.sh(worker, swapIsOn+"; systemctl restart kubelet; cat /proc/swaps"))
	})
	f.step("reset with two runtime sockets", func() {
		require.Contains(f.t, f.sh(first, "kubeadm reset --dry-run --force --kubeconfig /none 2>&1 || :"), "multiple CRI endpoints")
		f.ok("reset", "--yes")
		require.Equal(f.t, []string{"lost+found", "lost+found"}, f.onEach(hosts[:2], "ls /var/lib/etcd"))
		require.Empty(f.t, f.sh(worker, "grep -rs -e node-ip -e swapoff /etc/default /etc/systemd/system || :"))
	})
}

func TestIPv6Only(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, bed.DefaultVersion, false)
	mirror, err := f.bed.ServeIPv6(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, mirror.Close()) })
	hosts := f.grow("controller", "worker")
	replacements := []string{bed.MirrorURL, bed.MirrorURL6}
	for _, h := range hosts {
		require.NoError(t, h.DropIPv4(t.Context()))
		replacements = append(replacements, h.Address+",", h.Address6()+",")
	}
	rewrite := func(pairs ...string) {
		file, err := os.ReadFile(f.path("cluster.yaml"))
		require.NoError(t, err)
		f.writeFile("cluster.yaml", strings.NewReplacer(pairs...).Replace(string(file)))
	}
	rewrite(replacements...)
	f.fails(words("plan"), "the cluster uses IPv4, and it has no such address")

	rewrite("podSubnet: 10.244.0.0/16", `podSubnet: "fd44::/56", serviceSubnet: "fd96::/112"`)
	f.ok("apply")
	f.settled()
	require.Contains(t, f.ok("kubeconfig").stdout, "server: https://["+hosts[0].Address6()+"]:6443")
	for _, h := range hosts {
		require.Equal(t, h.Address6()+" True", f.sh(hosts[0], "kubectl --kubeconfig /etc/kubernetes/admin.conf get node "+h.Name+
			` -o 'jsonpath={.status.addresses[?(@.type=="InternalIP")].address} {.status.conditions[?(@.type=="Ready")].status}'`))
		require.Equal(t, "1\n2", f.sh(h, "cd /proc/sys/net/ipv6/conf/eth0; cat forwarding accept_ra"))
	}
	f.ok("status", "--detailed-exitcode")
	f.ok("backup", "backup.tar.gz")
	f.ok("restore", "--yes", "backup.tar.gz")
	f.settled()
}

func TestK0sDualStackBehindNAT(t *testing.T) {
	takeTurn(t)
	f := newK0sFleet(t)
	f.distro = strings.Replace(f.distro, "provider: custom", "provider: custom\n          dualStack: {enabled: true, IPv6podCIDR: 'fd44::/108', IPv6serviceCIDR: 'fd96::/108'}", 1)
	hosts := f.grow("controller+worker", "worker")
	for _, h := range hosts {
		require.NoError(t, h.AddNAT(t.Context()))
		require.NoError(t, h.AddIPv6(t.Context()))
	}
	f.ok("apply")
	f.requireDualStack()
	require.Equal(t, addresses(hosts[0]), f.etcdMembers())
}
