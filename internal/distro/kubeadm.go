package distro

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/plan"
)

var programVersion = regexp.MustCompile(`\s(v?\d+\.\d+\S*)`)

const (
	kubeadmName = "kubeadm"
	kubeletUnit = "kubelet.service"
	// oldestContainerd is the first to speak the v1 runtime interface, the only one that kubelets have.
	oldestContainerd = "1.6.0"
)

// kubeadm is a host that runs kubeadm, or is to.
type kubeadm struct {
	*Machine
	kubelet unit
}

func (k *kubeadm) unit() string { return kubeletUnit }

func (k *kubeadm) etcd() etcdAccess {
	return etcdAccess{
		marker: "/etc/kubernetes/manifests/etcd.yaml", ca: "/etc/kubernetes/pki/etcd/ca.crt",
		clientPair: "/etc/kubernetes/pki/etcd/healthcheck-client", peerPair: "/etc/kubernetes/pki/etcd/peer",
	}
}

func (k *kubeadm) inspect() {
	r, facts, spec := k.report, k.Facts, k.fleet.cluster.Kubeadm
	facts.Distro = kubeadmName
	facts.State = installState(r["kubeadm-unfinished"], r.has("kubeadm"))
	facts.ClusterID = plan.ClusterID([]byte(r["kubeadm-ca"]))
	facts.Controller = r.has("apiserver")
	if facts.State != plan.Member {
		facts.NodeName = cmp.Or(k.declared().Value(hostnameOverride), facts.NodeName)
		facts.WipesFirst = facts.State != plan.Empty
		if spec != nil {
			k.checkInstall()
		}
		return
	}
	command := argv.Parse(k.kubelet.Command())
	facts.NodeName = cmp.Or(command.Value(hostnameOverride), facts.NodeName)
	facts.Flags, k.nodeIP = k.registered(k.kubelet.Service), command.Value(nodeIP)
	_, facts.FlagsErr = k.extraArgsFile()
	if spec == nil {
		return
	}
	k.inspectService(k.kubelet)
	facts.Drift = append(facts.Drift, k.flagDrift()...)
	if digest := r["kubeadm-digest"]; digest != "" && digest != configDigest(spec) {
		facts.Notices = append(facts.Notices,
			"spec.kubeadm.config or endpoint has changed since this controller was installed, and kubeadm reads them only then")
	}
}

// declared is the kubelet flags that the file asks for, other than labels and taints.
func (k *kubeadm) declared() argv.Flags {
	own := argv.Flags(k.InstallFlags)
	nested := argv.Parse(strings.Fields(own.Value(argv.KubeletExtraArgs)))
	return k.kubeletFlags(slices.Concat(own.Without(argv.KubeletExtraArgs), nested), k.privateAddress())
}

// changeable leaves out the kubelet's name, which is in its certificate and which no restart can change.
func (k *kubeadm) changeable() argv.Flags { return k.declared().Without(hostnameOverride) }

func (k *kubeadm) flagDrift() []string {
	return slices.Concat(differingFlags(argv.Parse(k.kubelet.Command()), k.changeable()), k.dropped(flagNames(k.changeable())))
}

// bin is the directory of the kubelet, where kubeadm and kubectl go too.
func (k *kubeadm) bin() string {
	if command := k.kubelet.ExecStart(); len(command) > 0 && path.Base(command[0]) == "kubelet" && path.IsAbs(command[0]) {
		return path.Dir(command[0])
	}
	return "/usr/local/bin"
}

func (k *kubeadm) checkInstall() {
	docs := k.fleet.cluster.Kubeadm.Config
	if k.Facts.State == plan.Empty {
		k.checkPorts(k.ports()...)
	}
	if k.swaps() && k.declared().Value("--fail-swap-on") != "false" && text(ofKind(docs, kubeletConfiguration), "failSwapOn") != "false" {
		k.obstacle("swap is on, which stops the kubelet: turn it off, or set failSwapOn: false in a KubeletConfiguration under spec.kubeadm.config")
	}
	runtime, _ := version.ParseGeneric(capture(programVersion, k.report["containerd"]))
	switch {
	case !k.managesRuntime():
	case runtime != nil && runtime.LessThan(version.MustParseGeneric(oldestContainerd)):
		k.obstacle("containerd %s is too old for Kubernetes %s: upgrade it to %s or later", runtime, k.fleet.cluster.Kubeadm.Version, oldestContainerd)
	case runtime == nil && !k.isLike("debian", "ubuntu", "rhel", "fedora", "centos"):
		k.obstacle("it has no containerd, and is not a Debian, Ubuntu or RHEL-family system, on which nodectl can install it")
	}
	k.Facts.RestartsRuntime = k.managesRuntime() && k.report.has("containers")
	if setting := clashingSetting(docs); setting != "" {
		k.obstacle("spec.kubeadm.config sets %s, which nodectl's flags would override: use hostname and taints.install", setting)
	}
}

func (k *kubeadm) ports() []int {
	if !k.Role.IsController() {
		return []int{10250}
	}
	ports := []int{k.apiPort(), 10250, 10257, 10259}
	if get(ofKind(k.fleet.cluster.Kubeadm.Config, clusterConfiguration), "etcd", "external") == nil {
		ports = append(ports, 2379, 2380)
	}
	return ports
}

func (k *kubeadm) apiPort() int {
	return number(ofKind(k.fleet.cluster.Kubeadm.Config, initConfiguration), 6443, "localAPIEndpoint", "bindPort")
}

// managesRuntime is false where the file names another container runtime than containerd.
func (k *kubeadm) managesRuntime() bool { return strings.Contains(k.criSocket(), "containerd") }

func (k *kubeadm) criSocket() string {
	docs := k.fleet.cluster.Kubeadm.Config
	return cmp.Or(
		k.declared().Value("--container-runtime-endpoint"),
		text(ofKind(docs, initConfiguration), "nodeRegistration", "criSocket"),
		text(ofKind(docs, joinConfiguration), "nodeRegistration", "criSocket"),
		"unix:///run/containerd/containerd.sock")
}
