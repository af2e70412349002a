package plan

import (
	"fmt"
	"path"
	"regexp"
	"slices"
)

// CNIDir is where the container runtime looks for its network's config. It uses the file whose name sorts first.
const CNIDir = "/etc/cni/net.d"

var (
	cniConfig        = regexp.MustCompile(`\.(conf|conflist|json)$`)
	cniConfigMention = regexp.MustCompile(`[\w.-]+\.conflist`)
	// agentsConfig matches the configs that a plugin's own pods write, and that are of no use without those pods.
	agentsConfig = regexp.MustCompile(`antrea|calico|canal|cilium|flannel|kindnet|kube-?router|multus|ovn|weave`)
)

// oldCNIConfigs returns the configs on a new host that the runtime would use in place of the cluster's own.
// If the name of the cluster's own isn't known, a config that the user may have put there on purpose stays.
func (b *builder) oldCNIConfigs(host *Host) (paths []string) {
	found := filter(host.Facts.System.CNIFiles, cniConfig.MatchString)
	if len(found) == 0 || host.Facts.Nodeless {
		return nil
	}
	wanted := b.wantedCNIConfigs(host)
	for _, name := range found {
		if len(wanted) > 0 && name < slices.Min(wanted) || len(wanted) == 0 && agentsConfig.MatchString(name) {
			paths = append(paths, path.Join(CNIDir, name))
		}
	}
	return paths
}

// wantedCNIConfigs returns the names of the configs that the distribution, the host's files and the manifests write.
func (b *builder) wantedCNIConfigs(host *Host) (names []string) {
	if own := host.Facts.System.OwnCNIConfig; own != "" {
		names = append(names, own)
	}
	for _, file := range host.Files {
		if path.Dir(file.Dst) == CNIDir && cniConfig.MatchString(file.Dst) {
			names = append(names, path.Base(file.Dst))
		}
	}
	for _, manifest := range b.cluster.Manifests {
		if kind := manifest.Object["kind"]; kind == "DaemonSet" || kind == "ConfigMap" {
			names = append(names, cniConfigMention.FindAllString(fmt.Sprint(manifest.Object), -1)...)
		}
	}
	return names
}
