package k0s

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodectl/nodectl/internal/containerd"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
)

const (
	containerdSocket = "/run/k0s/containerd.sock"
	containerdConfig = "/etc/k0s/containerd.toml"
	dropInDir        = "/etc/k0s/containerd.d"
	ownDropIn        = dropInDir + "/nodectl.toml"
	// firstWithContainerd2 is the first k0s that needs drop-ins of version 3.
	firstWithContainerd2 = "1.36.0"
)

func (k *k0s) Runtime() *distro.Runtime {
	if k.Facts.Nodeless || cmp.Or(k.declared("").Value("--cri-socket"), k.installed().Value("--cri-socket")) != "" {
		return nil
	}
	return &distro.Runtime{
		Base: k.Base, CRI: host.CRI{Unit: k.Unit(), Socket: containerdSocket}, Embedded: true, Program: k.dataDir() + "/bin/containerd",
		Store:   host.ImageStore{Socket: containerdSocket, Dir: path.Join(k.dataDir(), "images"), Watched: true},
		Configs: []string{containerdConfig, dropInDir + "/*.toml"}, Configure: k.configureRuntime,
	}
}

// configureRuntime keeps credentials out of the config, because k0s copies that to a file that any user can read.
func (k *k0s) configureRuntime(ctx context.Context, write bool) (result distro.RuntimeConfig, err error) {
	if len(k.Registries) == 0 {
		return result, nil
	}
	if text := k.RuntimeText(containerdConfig); k.Declares(containerdConfig) || text != "" && !strings.Contains(text, "# k0s_managed=true") {
		result.HostsDir, err = k.UserHostsDir(containerdConfig)
		return result, err
	}
	for _, name := range k.userDropIns() {
		dropIn, err := k.UserConfig(name)
		if err != nil {
			return result, err
		}
		result.HostsDir = cmp.Or(dropIn.HostsDir(), result.HostsDir)
	}
	if result.HostsDir != "" {
		return result, nil
	}
	release := cmp.Or(k.Cluster.Version(), k.Facts.Version)
	if release == "" && write {
		if release, err = k.versionOf(ctx, host.Staged(k.program()).Path); err != nil {
			release, err = k.versionOf(ctx, k.program())
		}
	}
	format := 2
	if parsed, err := version.ParseGeneric(release); err == nil && parsed.AtLeast(version.MustParseGeneric(firstWithContainerd2)) {
		format = 3
	}
	dropIn := distro.RuntimeFile{Dst: ownDropIn, Data: containerd.DropIn(format), Perm: 0o644}
	return distro.RuntimeConfig{Files: []distro.RuntimeFile{dropIn}, HostsDir: containerd.DefaultHostsDir}, err
}

// userDropIns returns the drop-ins that the host has or gets, in the order in which k0s reads them.
func (k *k0s) userDropIns() []string {
	names := k.RuntimeFiles()
	for _, file := range k.Files {
		names = append(names, file.Dst)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return path.Dir(name) != dropInDir || path.Ext(name) != ".toml" || name == ownDropIn
	})
}

// bypassProxy keeps the cluster's own traffic away from any proxy.
func (k *k0s) bypassProxy() {
	if k.Cluster.K0s == nil {
		return
	}
	setting := func(path ...string) string {
		return document.Text(k.Cluster.K0s.Config, append([]string{"spec"}, path...)...)
	}
	k.BypassProxy(k.service, distro.Networks{
		Subnets: []string{
			cmp.Or(setting("network", "serviceCIDR"), "10.96.0.0/12"), cmp.Or(setting("network", "podCIDR"), "10.244.0.0/16"),
			setting("network", "dualStack", "IPv6serviceCIDR"), setting("network", "dualStack", "IPv6podCIDR"),
		},
		Domain: setting("network", "clusterDomain"), Endpoint: setting("api", "externalAddress"),
	})
}
