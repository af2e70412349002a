package kubeadm

import (
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/containerd"
	"github.com/nodectl/nodectl/internal/distro/document"
)

// debianPluginDir is what Debian's `containerd config default` prints, so it is not a user's choice.
const debianPluginDir = "/usr/lib/cni"

// pluginDirs returns the directories of CNI plugins that may stay in a user's own config for containerd.
// Having the standard plugins is not enough, because a network add-on installs its own in the usual directory.
// The Node would be Ready, and no pod would start.
func (k *kubeadm) pluginDirs() []string {
	mounted := mountedPaths(k.Cluster.Manifests)
	return slices.DeleteFunc(strings.Fields(k.Report["cni-dirs"]), func(dir string) bool {
		dir = path.Clean(dir)
		return !mounted[dir] && (mounted[containerd.PluginDir] || dir == debianPluginDir)
	})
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
