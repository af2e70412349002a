package kubeadm

import "github.com/nodectl/nodectl/internal/host"

func (k *kubeadm) Layout() host.Layout {
	layout := host.Layout{
		Unit:      k.Unit(),
		Dirs:      []string{"/var/lib/kubelet", "/var/lib/containerd", localEtcdDir(k.Cluster)},
		LogScript: host.Script(scripts, "part-log"),
		Settings:  []string{"/var/lib/kubelet/config.yaml", kubeadmFlagsFile},
	}
	for _, part := range host.ControlPlaneParts() {
		layout.Settings = append(layout.Settings, "/etc/kubernetes/manifests/"+part+".yaml")
	}
	return layout
}
