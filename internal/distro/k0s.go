package distro

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/plan"
)

var kubeconfigCA = regexp.MustCompile(`certificate-authority-data: (\S+)`)

const (
	k0sName           = "k0s"
	k0sControllerUnit = "k0scontroller.service"
	k0sWorkerUnit     = "k0sworker.service"
	k0sDataDir        = "/var/lib/k0s"
)

// k0s is a host that runs k0s, or is to.
type k0s struct {
	*Machine
	service unit
}

func (k *k0s) unit() string { return "k0s" + k.role() + ".service" }

// role is k0s's own word for the service: the one that is installed, else the one to install.
func (k *k0s) role() string {
	if k.service.exists && k.service.name == k0sControllerUnit || !k.service.exists && k.Role.IsController() {
		return "controller"
	}
	return "worker"
}

func (k *k0s) etcd() etcdAccess {
	data := k.dataDir()
	return etcdAccess{
		marker: data + "/etcd/member", ca: data + "/pki/etcd/ca.crt",
		clientPair: data + "/pki/apiserver-etcd-client", peerPair: data + "/pki/etcd/peer",
	}
}

func (k *k0s) installed() argv.Flags { return longFlags(argv.Parse(k.service.Command())) }

func (k *k0s) dataDir() string {
	if k.service.exists {
		return cmp.Or(k.installed().Value("--data-dir"), k0sDataDir)
	}
	return cmp.Or(k.DataDir, k0sDataDir)
}

func (k *k0s) program() string {
	if k.service.exists {
		return k.service.Command()[0]
	}
	return cmp.Or(k.K0sInstallPath, "/usr/local/bin/k0s")
}

func (k *k0s) configPath() string {
	return cmp.Or(k.installed().Value("--config"), longFlags(k.InstallFlags).Value("--config"), "/etc/k0s/k0s.yaml")
}

func (k *k0s) inspect() {
	r, facts := k.report, k.Facts
	facts.Distro = k0sName
	facts.State = installState(r["k0s-unfinished"], k.service.exists || r.has("k0s"))
	// A worker has the cluster's CA only inside its kubeconfig.
	embedded, _ := base64.StdEncoding.DecodeString(capture(kubeconfigCA, r["upstream"]))
	facts.ClusterID = plan.ClusterID([]byte(cmp.Or(r["k0s-ca"], string(embedded))))
	facts.Controller = k.role() == "controller"
	if facts.State != plan.Member {
		facts.Nodeless = k.Role == config.Controller
		facts.NodeName = cmp.Or(nested(k.declared("")).Value(hostnameOverride), facts.NodeName)
		if facts.State == plan.Empty {
			k.checkPorts(k.ports()...)
		}
		return
	}
	if !k.service.exists {
		facts.FlagsErr = fmt.Errorf("%s holds a cluster's data, but there is no k0s service", k.dataDir())
		facts.Block(plan.BlocksApply, fmt.Errorf("%w: reset the host first", facts.FlagsErr))
		return
	}
	installed := k.installed()
	facts.Nodeless = facts.Controller && !isTrue(installed.Value("--enable-worker")) && !isTrue(installed.Value("--single"))
	facts.NodeName = cmp.Or(nested(installed).Value(hostnameOverride), facts.NodeName)
	facts.HasJoinToken = installed.Value(tokenFile) == ownTokenPath
	facts.Flags, k.nodeIP = k0sRegistration(installed), nested(installed).Value(nodeIP)
	if k.fleet.cluster.K0s != nil {
		k.inspectSettings(installed)
	}
}

func (k *k0s) inspectSettings(installed argv.Flags) {
	facts := k.Facts
	k.inspectService(k.service)
	facts.Drift = append(facts.Drift, k.flagDrift(installed)...)
	if facts.Controller {
		drift, inert := k.configDrift()
		facts.Drift = append(facts.Drift, drift...)
		for _, path := range inert {
			facts.Notices = append(facts.Notices, "config "+path+" has changed, but with dynamicConfig k0s takes it from the cluster: use k0s config edit")
		}
	}
	switch {
	case !k.report.has("k0s-fingerprint"):
		facts.Block(plan.BlocksApply, fmt.Errorf("its service runs %s, which is missing", k.program()))
	case facts.Nodeless != (k.Role == config.Controller) || isTrue(installed.Value("--single")) != (k.Role == config.Single):
		facts.Block(plan.BlocksApply, k.roleError())
	case k.DataDir != "" && strings.TrimSuffix(k.DataDir, "/") != k.dataDir():
		facts.Block(plan.BlocksApply, fmt.Errorf("its data is in %s, and dataDir can't change without a reset", k.dataDir()))
	case k.K0sInstallPath != "" && k.K0sInstallPath != k.program():
		facts.Block(plan.BlocksApply, fmt.Errorf("it runs %s, and k0sInstallPath can't change without a reset", k.program()))
	}
}

func (k *k0s) ports() []int {
	var ports []int
	if k.Role != config.Controller {
		ports = append(ports, 10250)
	}
	spec := k.fleet.cluster.K0s
	if spec == nil || !k.Role.IsController() {
		return ports
	}
	ports = append(ports, number(spec.Config, 6443, "spec", "api", "port"))
	if k.Role != config.Single {
		ports = append(ports, number(spec.Config, 9443, "spec", "api", "k0sApiPort"))
	}
	if k.runsEtcd(spec.Config) {
		ports = append(ports, 2379, 2380)
	}
	return ports
}
