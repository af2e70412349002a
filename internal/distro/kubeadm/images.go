package kubeadm

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
)

// mayPull reports whether the file lets kubeadm pull images before it starts a host.
func (k *kubeadm) mayPull() bool {
	return !slices.ContainsFunc([]string{initConfiguration, joinConfiguration}, func(kind string) bool {
		doc := ofKind(k.Cluster.Kubeadm.Config, kind)
		return document.Text(doc, "nodeRegistration", "imagePullPolicy") == "Never" || slices.Contains(document.Texts(doc, "skipPhases"), "preflight")
	})
}

// neededImages asks kubeadm for a new cluster's images, and returns those that this host will need.
func (k *kubeadm) neededImages(ctx context.Context) ([]string, error) {
	listed, err := k.Exec(ctx, k.command("images", host.Vars{"version": "", "config": k.initConfig("")}))
	skipped := document.Texts(ofKind(k.Cluster.Kubeadm.Config, initConfiguration), "skipPhases")
	return slices.DeleteFunc(strings.Fields(listed), func(image string) bool {
		name, _, _ := strings.Cut(path.Base(image), ":")
		if name == "kube-proxy" || name == "coredns" {
			if slices.Contains(skipped, "addon") || slices.Contains(skipped, "addon/"+name) {
				return true
			}
		}
		return !k.Role.IsController() && name != "pause" && name != "kube-proxy"
	}), err
}
