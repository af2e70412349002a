package k0s

import "github.com/nodectl/nodectl/internal/host"

func (k *k0s) Layout() host.Layout {
	data := k.dataDir()
	return host.Layout{
		Unit:      k.Unit(),
		Dirs:      []string{data, data + "/etcd", data + "/containerd", k.installed().Value("--kubelet-root-dir")},
		LogScript: host.Script(scripts, "part-log"),
		Settings:  []string{k.configPath(), "/run/k0s/kubelet/config.yaml"},
	}
}
