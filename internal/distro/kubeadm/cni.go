package kubeadm

import (
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/containerd"
	"github.com/nodectl/nodectl/internal/distro/document"
)

// pluginDirs returns the directories of CNI plugins that may stay in a user's own config for containerd.
// Having the standard plugins is not enough if a DaemonSet, such as Flannel's, installs another in the usual directory.
// The Node would be Ready, and no pod would start.
func (k *kubeadm) pluginDirs() []string {
	dirs, mounted := strings.Fields(k.Report["cni-dirs"]), mountedPaths(k.Cluster.Manifests)
	if !mounted[containerd.PluginDir] {
		return dirs
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !mounted[path.Clean(dir)] })
}

// mountedPaths returns the hosts' paths that the manifests' workloads mount.
func mountedPaths(manifests []config.Manifest) map[string]bool {
	paths := map[string]bool{}
	for _, m := range manifests {
		volumes, _ := document.Get(m.Object, "spec", "template", "spec", "volumes").([]any)
		for _, volume := range volumes {
			fields, _ := volume.(config.Document)
			paths[path.Clean(document.Text(fields, "hostPath", "path"))] = true
		}
	}
	return paths
}
