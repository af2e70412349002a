package kubeadm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// localEtcdDir returns where the cluster file says that etcd keeps its data. A wipe never relies on it alone.
func localEtcdDir(cluster *config.Cluster) string {
	var dir string
	if cluster.Kubeadm != nil {
		dir = document.Text(ofKind(cluster.Kubeadm.Config, clusterConfiguration), "etcd", "local", "dataDir")
	}
	return cmp.Or(dir, "/var/lib/etcd")
}

// etcdData returns the directory of this controller's own etcd, or nothing if no directory is known to be that.
func (k *kubeadm) etcdData() string {
	volumes, _ := document.Get(document.Parse(k.Report["etcd-manifest"]), "spec", "volumes").([]any)
	for _, item := range volumes {
		if volume, _ := item.(config.Document); volume["name"] == "etcd-data" {
			return document.Text(volume, "hostPath", "path")
		}
	}
	return k.Report["etcd-data"]
}

func (k *kubeadm) checkWipe() {
	k.CheckVolumes()
	if dir, found := k.Report["etcd-data-unknown"]; found && k.Facts.State == plan.Member {
		k.Facts.Block(plan.BlocksWipe, fmt.Errorf(
			"its etcd.yaml is missing, and the data in %s may not be this cluster's: put /etc/kubernetes/manifests/etcd.yaml back, or move that data away", dir))
	}
}

func (k *kubeadm) Wipe(ctx context.Context) error {
	// A unit that takes no extra arguments has none of nodectl's to remove.
	written := slices.Concat(k.DroppedFlags(nil), distro.FlagNames(k.declared()), []string{distro.NodeLabels, distro.RegisterTaints})
	service, _ := k.withExtraArgs(written, nil)
	flags := argv.Parse(k.kubelet.Command())
	_, err := k.Change(ctx, k.command("wipe", host.Vars{
		"etcd_data":   k.etcdData(),
		"kubelet_dir": cmp.Or(flags.Value("--root-dir"), "/var/lib/kubelet"),
		// kubeadm reset fails if it finds two runtimes and isn't told which one to use.
		"cri_socket": k.runningCRISocket(),
	}, host.Edits(k.kubelet.Service, service)...))
	return err
}

// runningCRISocket returns the runtime's socket that the kubelet uses, or else the one that it would get.
func (k *kubeadm) runningCRISocket() string { return cmp.Or(k.socketInUse(), k.criSocket()) }
