package k0s

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

const ignoreChecks = "--ignore-pre-flight-checks"

func (k *k0s) inspectNetwork() {
	spec := k.Cluster.K0s
	if spec == nil {
		return
	}
	flags := longFlags(k.InstallFlags)
	text := func(path string) string {
		return document.Text(spec.Config, strings.Split("spec.network."+path, ".")...)
	}
	network := host.ClusterNetwork{
		Subnets: []string{text("serviceCIDR"), text("podCIDR")}, Endpoint: document.Text(spec.Config, "spec", "api", "externalAddress"),
		NodeIP: nested(flags).Value(distro.NodeIP), CloudProvider: distro.IsTrue(flags.Value("--enable-cloud-provider")), Guesses: true,
	}
	if text("dualStack.enabled") == "true" {
		network.Subnets = []string{cmp.Or(text("serviceCIDR"), "10.96.0.0/12"), text("dualStack.IPv6serviceCIDR")}
		if text("primaryAddressFamily") == string(plan.IPv6) {
			slices.Reverse(network.Subnets)
		}
	}
	instances, _ := document.Get(spec.Config, "spec", "network", "controlPlaneLoadBalancing", "keepalived", "vrrpInstances").([]any)
	for _, item := range instances {
		instance, _ := item.(config.Document)
		network.Virtual = append(network.Virtual, document.Texts(instance, "virtualIPs")...)
	}
	k.InspectNetwork(network)
}

// inspectSystem finds what would stop the host's kubelet or pods. Swap doesn't, since k0s allows it.
func (k *k0s) inspectSystem() {
	spec, system := k.Cluster.K0s, &k.Facts.System
	flags := slices.Concat(k.installed(), longFlags(k.InstallFlags))
	unchecked := distro.IsTrue(flags.Value(ignoreChecks))
	system.BringsRuntime = flags.Value("--cri-socket") == ""
	if k.Report.Has("cgroup-v1") && !unchecked {
		system.CgroupV1Fix = "add " + ignoreChecks + " to its `installFlags`, and set failCgroupV1: false in its worker profile"
	}
	if k.Facts.State == plan.Member {
		return
	}
	// Without a config in the file, a running cluster may have any provider.
	if len(spec.Config) > 0 {
		provider := cmp.Or(document.Text(spec.Config, "spec", "network", "provider"), "kuberouter")
		system.OwnCNIConfig = map[string]string{"kuberouter": "10-kuberouter.conflist", "calico": "10-calico.conflist"}[provider]
	}
	if unchecked {
		return
	}
	data := host.Room{Dir: k.dataDir(), Bytes: 500 * host.MiB}
	if !k.Facts.Nodeless {
		data.Bytes = 1024 * host.MiB
		if system.BringsRuntime && !strings.Contains(document.Render(spec.Config), "evictionHard") && len(nested(flags).Values("--eviction-hard")) == 0 {
			data.Percent = 15
		}
		if k.LacksBridgeFilter() {
			k.BlockForBridgeFilter("add " + ignoreChecks + " to its `installFlags` if the network plugin needs no bridge")
		}
	}
	k.CheckRoom(data)
}

// CheckInstall does nothing, because k0s needs no packages.
func (k *k0s) CheckInstall(context.Context) {}
