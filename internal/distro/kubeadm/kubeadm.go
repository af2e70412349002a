// Package kubeadm installs, upgrades and wipes hosts with kubeadm.
package kubeadm

import (
	"cmp"
	"context"
	"embed"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

//go:embed scripts
var scripts embed.FS

var (
	programVersion = regexp.MustCompile(`\s(v?\d+\.\d+\S*)`)
	imageTag       = regexp.MustCompile(`:(v\d+\.\d+\.\d+)[^/\s]*\s`)
)

const (
	runtimeEndpoint = "--container-runtime-endpoint"
	defaultSocket   = "unix:///run/containerd/containerd.sock"
	kubeletUnitFile = "/etc/systemd/system/kubelet.service"
)

// Distribution is kubeadm.
type Distribution struct{}

// Name implements [distro.Distribution].
func (Distribution) Name() string { return "kubeadm" }

// Probe implements [distro.Distribution].
func (Distribution) Probe(h *host.Host) remote.Command {
	probe := remote.Command{Script: host.Script(scripts, "probe"), Vars: host.Vars{"kubeadm_certificates": host.CertificatePaths(certificateFiles()), "etcd_dir": localEtcdDir(h.Cluster), "containerd_socket": containerdSocket(h)}}
	if spec := h.Cluster.Kubeadm; spec != nil {
		probe.Script += host.Script(scripts, "probe-settings")
		probe.Vars["patch_dirs"] = strings.Join(slices.Compact([]string{patchesDir(spec, initConfiguration), patchesDir(spec, joinConfiguration)}), "\n")
	}
	return probe
}

// Detect implements [distro.Distribution].
func (Distribution) Detect(report host.Report) distro.Presence {
	if report.Has("kubeadm") || report.Has("kubeadm-keys") || report.Has("kubeadm-unfinished") {
		return distro.Configured
	}
	return distro.Absent
}

// Inspect implements [distro.Distribution].
func (Distribution) Inspect(base distro.Base) distro.Host {
	k := &kubeadm{base, base.Report.Unit(distro.KubeletUnit)}
	k.inspect()
	k.inspectCertificates()
	return k
}

// DefaultVersion returns nothing, because spec.kubeadm always names a version.
func (Distribution) DefaultVersion(context.Context, *config.Cluster, []*config.Host) (string, error) {
	return "", nil
}

// kubeadm is a host that runs kubeadm, or will.
type kubeadm struct {
	distro.Base
	kubelet host.Unit
}

func (k *kubeadm) Unit() string { return distro.KubeletUnit }

func (k *kubeadm) Etcd() host.EtcdAccess {
	return host.EtcdAccess{
		External:   k.Report.Has("apiserver") && !k.Report.Has("kubeadm-etcd") && !k.Report.Has("etcd-manifest"),
		CA:         "/etc/kubernetes/pki/etcd/ca.crt",
		ClientPair: "/etc/kubernetes/pki/etcd/healthcheck-client", PeerPair: "/etc/kubernetes/pki/etcd/peer",
	}
}

func (k *kubeadm) InspectProvisioning(ctx context.Context) error {
	if err := k.InspectFiles(ctx); err != nil {
		return err
	}
	k.checkWipe()
	k.inspectCgroups()
	k.Facts.Endpoint.API = k.apiServer()
	k.CheckOwnFiles(distro.KubeletUnit, containerdUnit)
	flagsFile := k.defaultEnvFile()
	if file, err := k.extraArgsFile(); err == nil {
		flagsFile = file.Path
	}
	k.CheckFlagsFile(flagsFile, len(k.declared()) > 0, len(k.flagDrift()) > 0)
	k.CheckEditedFile(kubeadmFlagsFile, host.FlagFields, false, false)
	k.CheckEditedFile("/etc/modules-load.d/nodectl.conf", "another name", false, false)
	k.CheckEditedFile("/etc/sysctl.d/90-nodectl.conf", "another name", false, false)
	return nil
}

func (k *kubeadm) Version(_ context.Context, forNewHosts string) (string, error) {
	return forNewHosts, nil
}

func (k *kubeadm) API() (distro.API, bool) {
	api, found := distro.APIOf(k.Snapshot, k.Report["kubeadm-admin"])
	// Only a certificate that nodectl asked for is sure to hold the address that SSH uses.
	if spec := k.Cluster.Kubeadm; spec != nil && spec.Endpoint == "" && k.Report.Has("kubeadm-digest") && api.Public == "https://"+api.Local {
		api.Public = "https://" + api.Direct
	}
	return k.fromOutside(api), found
}

// command returns one of this package's scripts, with the variables that they all take.
func (k *kubeadm) command(name string, vars host.Vars, args ...string) remote.Command {
	vars["bin"], vars["node_name"] = k.bin(), k.nameForKubeadm()
	return remote.Command{Script: host.Script(scripts, "node-name") + host.Script(scripts, name), Vars: vars, Args: args}
}

func (k *kubeadm) inspect() {
	r, facts, spec := k.Report, k.Facts, k.Cluster.Kubeadm
	facts.State = distro.InstallState(r["kubeadm-unfinished"], r.Has("kubeadm") || r.Has("kubeadm-keys"))
	k.inspectNetwork()
	k.bypassProxy()
	facts.ClusterID = plan.ClusterID([]byte(r["kubeadm-ca"]))
	facts.Controller = r.Has("apiserver") || r.Has("kubeadm-keys") || r.Has("kubeadm-etcd") || facts.State == plan.HalfInitialised
	facts.ControlPlaneVersion = oldestTag(r["control-plane-images"])
	facts.ChecksUpgrades = true
	if facts.State != plan.Member {
		facts.NodeName = cmp.Or(k.declared().Value(distro.HostnameOverride), facts.NodeName)
		facts.WipesFirst = facts.State != plan.Empty
		if spec != nil {
			k.checkInstall()
		}
		return
	}
	command := argv.Parse(k.kubelet.Command())
	facts.NodeName = cmp.Or(command.Value(distro.HostnameOverride), facts.NodeName)
	facts.Flags, k.NodeIP = k.registered(k.kubelet.Service), command.Value(distro.NodeIP)
	_, facts.FlagsErr = k.extraArgsFile()
	if spec == nil {
		return
	}
	k.InspectService(k.kubelet)
	switch {
	case !facts.Controller:
		k.CheckRole(config.Worker)
	case !k.Role.IsController():
		k.CheckRole(config.Controller)
	}
	facts.Settings = append(facts.Settings, k.flagDrift()...)
}

// oldestTag returns the lowest version among the images in these lines of manifests, or nothing.
func oldestTag(images string) (oldest string) {
	for _, match := range imageTag.FindAllStringSubmatch(images, -1) {
		tag, err := version.ParseGeneric(match[1])
		if err == nil && (oldest == "" || tag.LessThan(version.MustParseGeneric(oldest))) {
			oldest = match[1]
		}
	}
	return oldest
}

// declared returns the kubelet flags that the file asks for, other than labels and taints.
func (k *kubeadm) declared() argv.Flags { return k.KubeletFlags(k.installFlags(), k.WantedNodeIP()) }

// installFlags returns the host's installFlags, with those in --kubelet-extra-args taken out of it.
func (k *kubeadm) installFlags() argv.Flags {
	own := argv.Flags(k.InstallFlags)
	return slices.Concat(own.Without(argv.KubeletExtraArgs), argv.Parse(strings.Fields(own.Value(argv.KubeletExtraArgs))))
}

// changeable returns the declared flags without the kubelet's name, which is fixed in its certificate.
func (k *kubeadm) changeable() argv.Flags { return k.declared().Without(distro.HostnameOverride) }

func (k *kubeadm) flagDrift() []plan.Setting {
	have, want := argv.Parse(k.kubelet.Command()), k.changeable()
	return distro.FlagSettings("", slices.Concat(distro.DifferingFlags(have, want), k.DroppedFlags(distro.FlagNames(want))), have, want)
}

// bin returns the kubelet's directory, where kubeadm and kubectl go too.
func (k *kubeadm) bin() string {
	if command := k.kubelet.ExecStart(); len(command) > 0 && path.Base(command[0]) == "kubelet" && path.IsAbs(command[0]) {
		return path.Dir(command[0])
	}
	return "/usr/local/bin"
}

func (k *kubeadm) checkInstall() {
	docs := k.Cluster.Kubeadm.Config
	if k.Facts.State == plan.Empty {
		k.CheckPorts(k.ports()...)
	}
	k.checkSystem()
	k.Facts.RestartsRuntime = k.managesRuntime() && k.Report.Has("containers")
	if _, err := k.extraArgsFile(); err != nil && k.Report["file "+kubeletUnitFile] != "" && !k.Declares(kubeletUnitFile) {
		k.Facts.Overwrites = append(k.Facts.Overwrites, kubeletUnitFile)
	}
	if setting := conflictingSetting(docs); setting != "" {
		k.BlockInstall("spec.kubeadm.config sets %s, which nodectl's flags would override: use hostname and taints.install", setting)
	}
	if dir := otherCertificatesDir(ofKind(docs, clusterConfiguration)); dir != "" && k.Role.IsController() {
		k.BlockInstall("spec.kubeadm.config sets certificatesDir to %s, but nodectl can join, renew and back up only with %s: remove that setting", dir, pki)
	}
}

func (k *kubeadm) ports() []int {
	if !k.Role.IsController() {
		return []int{10250}
	}
	ports := []int{k.apiPort(), 10250, 10257, 10259}
	if k.runsEtcd() {
		ports = append(ports, 2379, 2380)
	}
	return ports
}

func (k *kubeadm) apiPort() int {
	return document.Number(ofKind(k.Cluster.Kubeadm.Config, initConfiguration), 6443, "localAPIEndpoint", "bindPort")
}

// managesRuntime reports whether the container runtime is containerd, the only one that nodectl sets up.
func (k *kubeadm) managesRuntime() bool { return isContainerd(k.criSocket()) }

func (k *kubeadm) criSocket() string {
	docs := k.Cluster.Kubeadm.Config
	return cmp.Or(
		k.declared().Value(runtimeEndpoint),
		document.Text(ofKind(docs, initConfiguration), "nodeRegistration", "criSocket"),
		document.Text(ofKind(docs, joinConfiguration), "nodeRegistration", "criSocket"),
		defaultSocket)
}
