// Package k0s installs, upgrades and wipes hosts with k0s.
package k0s

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"regexp"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/memo"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

var kubeconfigCA = regexp.MustCompile(`certificate-authority-data: (\S+)`)

const (
	k0sControllerUnit = "k0scontroller.service"
	k0sWorkerUnit     = "k0sworker.service"
	k0sDataDir        = "/var/lib/k0s"
)

// k0s is a host that runs k0s, or will.
type k0s struct {
	distro.Base
	service  host.Unit
	versions *memo.Map[string]
}

func (k *k0s) Unit() string { return "k0s" + k.role() + ".service" }

// role returns k0s's name for the service: the one that is installed, else the one to install.
func (k *k0s) role() string {
	if k.service.Exists && k.service.Name == k0sControllerUnit || !k.service.Exists && k.Role.IsController() {
		return "controller"
	}
	return "worker"
}

func (k *k0s) Etcd() host.EtcdAccess {
	data := k.dataDir()
	return host.EtcdAccess{
		External:   k.service.Exists && !k.Report.Has("k0s-etcd") && !runsEtcd(document.Parse(k.Report["k0s-config"]), k.installedRole()),
		CA:         data + "/pki/etcd/ca.crt",
		ClientPair: data + "/pki/apiserver-etcd-client", PeerPair: data + "/pki/etcd/peer",
	}
}

func (k *k0s) installed() argv.Flags { return longFlags(argv.Parse(k.service.Command())) }

func (k *k0s) dataDir() string {
	if k.service.Exists {
		return cmp.Or(k.installed().Value("--data-dir"), k0sDataDir)
	}
	return cmp.Or(k.DataDir, k0sDataDir)
}

func (k *k0s) program() string {
	if k.service.Exists {
		return k.service.Command()[0]
	}
	return cmp.Or(k.K0sInstallPath, "/usr/local/bin/k0s")
}

func (k *k0s) configPath() string {
	return cmp.Or(k.installed().Value("--config"), declaredConfigPath(k.Host))
}

func declaredConfigPath(h *host.Host) string {
	return cmp.Or(longFlags(h.InstallFlags).Value("--config"), "/etc/k0s/k0s.yaml")
}

func (k *k0s) inspect() {
	r, facts := k.Report, k.Facts
	facts.State = distro.InstallState(r["k0s-unfinished"], k.service.Exists || hasData(r))
	k.inspectNetwork()
	k.bypassProxy()
	// A worker has the cluster's CA only inside its kubeconfig.
	embedded, _ := base64.StdEncoding.DecodeString(host.Capture(kubeconfigCA, r["upstream"]))
	facts.ClusterID = plan.ClusterID([]byte(cmp.Or(r["k0s-ca"], string(embedded))))
	facts.Controller = k.service.Exists && k.role() == "controller" || hasControllerData(r) || facts.State == plan.HalfInitialised
	if facts.State != plan.Member {
		facts.Nodeless = k.Role == config.Controller
		facts.NodeName = cmp.Or(nested(k.declared("")).Value(distro.HostnameOverride), facts.NodeName)
		if facts.State == plan.Empty {
			k.CheckPorts(k.ports()...)
		}
		if k.overwritesConfig() {
			facts.Overwrites = []string{k.configPath()}
		}
		return
	}
	if !k.service.Exists {
		facts.FlagsErr = fmt.Errorf("%s holds a cluster's data, but there is no k0s service", k.dataDir())
		facts.Block(plan.BlocksApply, fmt.Errorf("%w: %s", facts.FlagsErr, k.adviceWithoutService()))
		return
	}
	installed := k.installed()
	facts.Nodeless = k.role() == "controller" && !distro.IsTrue(installed.Value("--enable-worker")) && !distro.IsTrue(installed.Value("--single"))
	facts.NodeName = cmp.Or(nested(installed).Value(distro.HostnameOverride), facts.NodeName)
	facts.HasJoinToken = installed.Value(tokenFile) == ownTokenPath
	facts.Flags, k.NodeIP = k0sRegistration(installed), nested(installed).Value(distro.NodeIP)
	if k.Cluster.K0s != nil {
		k.inspectSettings(installed)
	}
}

// adviceWithoutService says what to do with data that has no service.
// It advises a reset only if the file has the right role, because only a controller is removed from etcd.
func (k *k0s) adviceWithoutService() string {
	if k.Facts.Controller != k.Role.IsController() {
		return "correct `role`, which doesn't match that data"
	}
	return "remove the host with `nodectl reset --limit " + k.Name + "`"
}

// overwritesConfig reports whether an install would replace a config that no install of nodectl's wrote.
func (k *k0s) overwritesConfig() bool {
	return k.Facts.State == plan.Empty && k.Role.IsController() && k.Report["k0s-config"] != ""
}

func (k *k0s) inspectSettings(installed argv.Flags) {
	facts := k.Facts
	k.InspectService(k.service)
	k.CheckRole(k.installedRole())
	facts.Settings = append(facts.Settings, k.flagDrift(installed)...)
	if k.role() == "controller" {
		facts.Settings = append(facts.Settings, k.configDrift()...)
	}
	switch {
	case !k.Report.Has("k0s-fingerprint"):
		facts.Block(plan.BlocksApply, fmt.Errorf("its service runs %s, which is missing", k.program()))
	case k.DataDir != "" && strings.TrimSuffix(k.DataDir, "/") != k.dataDir():
		facts.Block(plan.BlocksApply, fmt.Errorf("its data is in %s, and an installed host's `dataDir` can't change: correct it", k.dataDir()))
	case k.K0sInstallPath != "" && k.K0sInstallPath != k.program():
		facts.Block(plan.BlocksApply, fmt.Errorf("it runs %s, and an installed host's `k0sInstallPath` can't change: correct it", k.program()))
	}
}

func (k *k0s) installedRole() config.Role {
	switch {
	case k.role() == "worker":
		return config.Worker
	case k.Facts.Nodeless:
		return config.Controller
	case distro.IsTrue(k.installed().Value("--single")):
		return config.Single
	}
	return config.ControllerWorker
}

func (k *k0s) InspectProvisioning(ctx context.Context) (err error) {
	// This asks the program that is running. After an interrupted upgrade, that is not the one on disk.
	if fingerprint, found := k.Report["k0s-fingerprint"]; found && k.Facts.State == plan.Member {
		k.Facts.Version, err = k.versions.FirstSuccess(fingerprint, func() (string, error) { return k.versionOf(ctx, k.Report["k0s-program"]) })
		if err != nil {
			return err
		}
	}
	if err := k.InspectFiles(ctx); err != nil {
		return err
	}
	k.inspectSystem()
	k.CheckVolumes()
	k.CheckOwnFiles(k.Unit())
	flagsFile := "/etc/systemd/system/" + k.Unit()
	for _, file := range k.service.Units {
		if strings.Contains(file.Text, "ExecStart=") {
			flagsFile = file.Path
		}
	}
	k.CheckFlagsFile(flagsFile, len(k.declared("")) > 0, len(k.flagDrift(k.installed())) > 0)
	if k.Role.IsController() {
		k.CheckEditedFile(k.configPath(), "`spec.k0s.config`", len(k.Cluster.K0s.Config) > 0, len(k.configDrift()) > 0)
	}
	return nil
}

func (k *k0s) Version(ctx context.Context, forNewHosts string) (string, error) {
	switch {
	case k.UseExistingK0s:
		return k.versionOf(ctx, k.program())
	case forNewHosts != "":
		return forNewHosts, nil
	}
	return k.versionOf(ctx, host.Staged(k.program()).Path)
}

func (k *k0s) versionOf(ctx context.Context, program string) (string, error) {
	return k.Exec(ctx, remote.Command{Script: `exec "$k0s" version`, Vars: host.Vars{"k0s": program}})
}

func (k *k0s) API() (distro.API, bool) {
	api, found := distro.APIOf(k.Snapshot, k.Report["k0s-admin"])
	if external := document.Text(document.Parse(k.Report["k0s-config"]), "spec", "api", "externalAddress"); found && external != "" {
		if _, _, err := net.SplitHostPort(external); err != nil {
			_, port, _ := net.SplitHostPort(api.Local)
			external = net.JoinHostPort(external, port)
		}
		api.Public = "https://" + external
	}
	return api, found
}

func (k *k0s) ports() []int {
	var ports []int
	if k.Role != config.Controller {
		ports = append(ports, 10250)
	}
	spec := k.Cluster.K0s
	if spec == nil || !k.Role.IsController() {
		return ports
	}
	ports = append(ports, document.Number(spec.Config, 6443, "spec", "api", "port"))
	if k.Role != config.Single {
		ports = append(ports, document.Number(spec.Config, 9443, "spec", "api", "k0sApiPort"))
	}
	if runsEtcd(spec.Config, k.Role) {
		ports = append(ports, 2379, 2380)
	}
	return ports
}
