package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// The names of kubeadm's checks, as ignorePreflightErrors takes them. Recent versions lack the second, and accept its name.
const (
	systemCheck       = "SystemVerification"
	bridgeFilterCheck = "FileContent--proc-sys-net-bridge-bridge-nf-call-iptables"
)

const defaultServiceSubnet = "10.96.0.0/12"

var containerdRoot = regexp.MustCompile(`(?m)^root *= *(\S+)`)

// userFlags returns the kubelet's flags in the documents for its install, then in the host's unit, then in installFlags.
func (k *kubeadm) userFlags() (flags argv.Flags) {
	if k.Facts.State != plan.Member {
		args := keyed(argsList, document.Get(ofKind(k.Cluster.Kubeadm.Config, k.expectedKind()), "nodeRegistration", "kubeletExtraArgs"))
		for _, name := range document.Fields(args) {
			for _, value := range document.Texts(args, string(name)) {
				flags = flags.With("--"+string(name), value)
			}
		}
	}
	return slices.Concat(flags, argv.Parse(k.kubelet.Command()).Without(k.DroppedFlags(nil)...), k.installFlags())
}

// expectedKind returns the kind of document that a new host will probably be installed with: init is for the file's first controller.
func (k *kubeadm) expectedKind() string {
	first := slices.IndexFunc(k.Cluster.Hosts, func(h *config.Host) bool { return h.Role.IsController() && h.Reachable() && !h.Reset })
	if first >= 0 && k.Cluster.Hosts[first] == k.Host.Host {
		return initConfiguration
	}
	return joinConfiguration
}

func (k *kubeadm) inspectNetwork() {
	spec := k.Cluster.Kubeadm
	if spec == nil {
		return
	}
	cluster, flags := ofKind(spec.Config, clusterConfiguration), k.userFlags()
	services, pods := document.Text(cluster, "networking", "serviceSubnet"), document.Text(cluster, "networking", "podSubnet")
	if pods != "" {
		services = cmp.Or(services, defaultServiceSubnet)
	}
	k.InspectNetwork(host.ClusterNetwork{
		Subnets: []string{services, pods}, Endpoint: cmp.Or(spec.Endpoint, document.Text(cluster, "controlPlaneEndpoint")),
		NodeIP: flags.Value(distro.NodeIP), CloudProvider: flags.Value("--cloud-provider") != "",
	})
}

// turnedOff reports whether the user has set one of the kubelet's settings to false, in this config or by its flag.
func (k *kubeadm) turnedOff(kubelet config.Document, field, flag string) bool {
	return cmp.Or(k.userFlags().Value(flag), document.Text(kubelet, field)) == "false"
}

// ignores reports whether the user's document has kubeadm ignore one of its checks.
func (k *kubeadm) ignores(check, kind, section string) bool {
	ignored := document.Texts(ofKind(k.Cluster.Kubeadm.Config, kind), section, "ignorePreflightErrors")
	return slices.ContainsFunc(ignored, func(name string) bool { return strings.EqualFold(name, check) || strings.EqualFold(name, "all") })
}

// inspectCgroups notes what a host with cgroup v1 needs, for the versions that refuse it by default.
func (k *kubeadm) inspectCgroups() {
	if !k.Report.Has("cgroup-v1") {
		return
	}
	const setting = "set failCgroupV1: false in a KubeletConfiguration"
	kind := k.expectedKind()
	kubelet := ofKind(k.Cluster.Kubeadm.Config, kubeletConfiguration)
	ignored, fix := k.ignores(systemCheck, kind, "nodeRegistration"), setting+", and list "+systemCheck+" in the "+kind+"'s nodeRegistration.ignorePreflightErrors"
	if k.Facts.State == plan.Member {
		// The new kubelet starts with the settings from before the upgrade.
		kubelet = document.Parse(k.Report["kubelet-config"])
		ignored = k.ignores(systemCheck, upgradeConfiguration, "node") || k.Facts.Controller && k.ignores(systemCheck, upgradeConfiguration, "apply")
		fix = setting + " and apply that before the upgrade, and list " + systemCheck + " in the UpgradeConfiguration's apply.ignorePreflightErrors and node.ignorePreflightErrors"
	}
	if !ignored || !k.turnedOff(kubelet, "failCgroupV1", "--fail-cgroupv1") {
		k.Facts.System.CgroupV1Fix = fix
	}
}

// checkSystem finds what would stop a new host's kubelet or pods.
func (k *kubeadm) checkSystem() {
	kubelet := ofKind(k.Cluster.Kubeadm.Config, kubeletConfiguration)
	switch {
	case k.turnedOff(kubelet, "failSwapOn", "--fail-swap-on"):
	case k.HasSwap():
		k.BlockInstall("swap is on, which stops the kubelet: turn it off with `swapoff -a`, or set failSwapOn: false in a KubeletConfiguration under spec.kubeadm.config")
	default:
		k.Facts.System.BootSwap = k.BootSwap()
	}
	if k.LacksBridgeFilter() && k.needsBridgeFilter() && !k.isRHEL() {
		k.BlockForBridgeFilter("list " + bridgeFilterCheck + " in the " + k.expectedKind() + "'s nodeRegistration.ignorePreflightErrors if the network plugin needs no bridge")
	}
	k.CheckRoom(k.room(kubelet)...)
	k.Facts.System.Containerd = strings.TrimPrefix(host.Capture(programVersion, k.Report["containerd"]), "v")
	switch {
	case !k.managesRuntime():
		k.Facts.System.Containerd = ""
	case k.Facts.System.Containerd == "" && !k.hasPackages():
		k.BlockInstall("it has no containerd, and is not a Debian, Ubuntu or RHEL-family system, on which nodectl can install it")
	}
}

func (k *kubeadm) needsBridgeFilter() bool {
	return !k.ignores(bridgeFilterCheck, k.expectedKind(), "nodeRegistration")
}

func (k *kubeadm) isRHEL() bool      { return k.IsLike("rhel", "fedora", "centos") }
func (k *kubeadm) hasPackages() bool { return k.IsLike("debian", "ubuntu") || k.isRHEL() }

// room returns the space that a new host needs. A directory that the user has moved is left out.
func (k *kubeadm) room(kubelet config.Document) []host.Room {
	images := host.Room{Dir: "/var/lib/containerd", Bytes: 1024 * host.MiB, Percent: 15}
	pods := host.Room{Dir: "/var/lib/kubelet", Bytes: 100 * host.MiB, Percent: 10}
	flags := k.userFlags()
	if kubelet["evictionHard"] != nil || len(flags.Values("--eviction-hard")) > 0 {
		images.Percent, pods.Percent = 0, 0
	}
	var needs []host.Room
	if root := host.Capture(containerdRoot, k.UserText(containerdConfig)); k.managesRuntime() && cmp.Or(root, images.Dir) == images.Dir {
		needs = append(needs, images)
	}
	if flags.Value("--root-dir") == "" {
		needs = append(needs, pods)
	}
	if !k.kubelet.Exists {
		needs = append(needs, host.Room{Dir: k.bin(), Bytes: 300 * host.MiB})
	}
	if k.runsEtcd() {
		needs = append(needs, host.Room{Dir: localEtcdDir(k.Cluster), Bytes: 300 * host.MiB})
	}
	return needs
}

// runsEtcd reports whether the file gives a new host an etcd member.
func (k *kubeadm) runsEtcd() bool {
	return k.Role.IsController() && document.Get(ofKind(k.Cluster.Kubeadm.Config, clusterConfiguration), "etcd", "external") == nil
}

// lacksContainerd reports whether an install must take containerd from the host's repositories.
func (k *kubeadm) lacksContainerd() bool {
	return k.Facts.State != plan.Member && k.managesRuntime() && !k.Report.Has("containerd") && k.hasPackages()
}

// CheckInstall blocks an install for which the host's repositories have no containerd.
// It asks nothing if the user's hooks or files may still add containerd or a repository.
func (k *kubeadm) CheckInstall(ctx context.Context) {
	addsRepository := slices.ContainsFunc(k.Files, func(file config.File) bool {
		return strings.HasPrefix(file.Dst, "/etc/apt/") || strings.HasPrefix(file.Dst, "/etc/yum") || strings.HasPrefix(file.Dst, "/etc/dnf/") || strings.HasSuffix(file.Dst, "bin/containerd")
	})
	if k.Cluster.Kubeadm == nil || !k.lacksContainerd() || k.PreparedByHooks() || addsRepository {
		return
	}
	var err error
	if _, k.Facts.System.Containerd, err = k.containerdPackage(ctx); err != nil {
		k.Facts.Block(plan.BlocksInstall, err)
	}
}

// containerdPackage returns the first package that is new enough, or else the last one that is offered.
func (k *kubeadm) containerdPackage(ctx context.Context) (name, version string, err error) {
	names := []string{"containerd", "containerd.io"}
	if k.isRHEL() {
		slices.Reverse(names)
	}
	offered, err := k.Offered(ctx, names...)
	if err != nil {
		return "", "", fmt.Errorf("it has no containerd, and its repositories can't be read: %w", err)
	}
	for _, candidate := range names {
		if offered[candidate] != "" && (name == "" || !plan.ContainerdFits(version, k.Cluster.Kubeadm.Version)) {
			name, version = candidate, offered[candidate]
		}
	}
	if name == "" {
		err = errors.New("it has no containerd, and no repository that it reaches offers containerd or containerd.io: " +
			"install it, or add a repository such as Docker's, on the host or under `files`")
	}
	return name, version, err
}

// prepareVars returns what prepare.sh must do about the host's system.
func (k *kubeadm) prepareVars(ctx context.Context) (vars host.Vars, err error) {
	hasIPv6 := slices.Contains(k.Facts.Network.Families, plan.IPv6) || strings.Contains(k.WantedNodeIP(), ":")
	vars = host.Vars{
		"runtime_package": "", "swap_off": host.Bool(k.Facts.System.BootSwap != ""),
		"ipv6": host.Bool(hasIPv6), "needs_bridge_filter": host.Bool(k.needsBridgeFilter()),
	}
	if k.lacksContainerd() {
		vars["runtime_package"], _, err = k.containerdPackage(ctx)
	}
	return vars, err
}

// nameForKubeadm returns the Node's name if kubeadm would refuse the host's own, and otherwise nothing.
func (k *kubeadm) nameForKubeadm() string {
	if plan.ValidNodeName(strings.ToLower(k.Report["hostname"])) {
		return ""
	}
	return plan.NodeName(k.Host.Host, k.Facts)
}
