//go:build linux

package bed

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// File is a text file on a host.
type File struct {
	Path    string
	Content string
}

// ContainerdConfig is a config.toml that works on the bed's hosts. It pulls from the mirror, and doesn't
// lower OOM scores, which takes a capability that sandboxed machines lack.
const ContainerdConfig = containerdCommon + `
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
`

const containerdCommon = `version = 2

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "` + PauseImage + `"
  restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/opt/cni/bin"
[plugins."io.containerd.grpc.v1.cri".registry.mirrors."registry.k8s.io"]
  endpoint = ["` + MirrorURL + `"]
`

const kubeletUnit = `[Unit]
Description=kubelet

[Service]
ExecStart=/usr/bin/kubelet
Restart=always
StartLimitInterval=0
RestartSec=10

[Install]
WantedBy=multi-user.target
`

const kubeadmDropIn = `[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
`

// KubeletUnit returns the unit files that Kubernetes' packages install.
func KubeletUnit() []File {
	return []File{
		{"/usr/lib/systemd/system/kubelet.service", kubeletUnit},
		{"/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf", kubeadmDropIn},
	}
}

// CNIConfig is a network for the host's pods. It makes the Node Ready, and reaches other hosts' pods only after RoutePods.
func (h *Host) CNIConfig() string {
	return fmt.Sprintf(`{"cniVersion": "0.4.0", "name": "bed", "plugins": [`+
		`{"type": "ptp", "ipam": {"type": "host-local", "subnet": %q, "routes": [{"dst": "0.0.0.0/0"}]}}]}`+"\n", h.podSubnet())
}

func (h *Host) podSubnet() string { return fmt.Sprintf("10.78.%d.0/24", h.number) }

// RoutePods gives each host a route to the pods of the others, until it next boots.
func RoutePods(ctx context.Context, hosts ...*Host) error {
	return Each(hosts, func(h *Host) error {
		var script strings.Builder
		for _, other := range hosts {
			if other != h {
				fmt.Fprintf(&script, "ip route replace %s via %s\n", other.podSubnet(), other.Address)
			}
		}
		_, err := h.Exec(ctx, script.String())
		return err
	})
}

// Files are what the host needs, beside programs, to run pods in the bed. Prepared and K0s hosts have
// them already; a Bare host gets them from the cluster file.
func (h *Host) Files() []File {
	containerd := File{"/etc/containerd/config.toml", ContainerdConfig}
	if h.Kind == K0s {
		containerd = File{"/etc/k0s/containerd.d/bed.toml", containerdCommon}
	}
	return []File{containerd, {"/etc/cni/net.d/10-bed.conflist", h.CNIConfig()}}
}

// presets are the files of a fresh disk that follow from the host's kind.
func (h *Host) presets() []File {
	site := MirrorURL
	if h.Kind == Debian13 {
		site += debian13Site
	}
	files := []File{
		{"/etc/resolv.conf", ""},
		{"/etc/apt/sources.list", "deb [trusted=yes] " + site + "/apt ./\n"},
		{"/etc/systemd/journald.conf.d/bed.conf", "[Journal]\nReadKMsg=no\n"},
		// A host uses the machine's kernel as it is, and has no modules to load.
		{"/usr/lib/modprobe.d/bed.conf", "install overlay /bin/true\ninstall br_netfilter /bin/true\n"},
		{auditPolicyFile, auditPolicy},
	}
	// kubeadm checks the kernel's configuration, which most distributions keep only here.
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	kernelConfig := "/boot/config-" + strings.TrimSpace(string(release))
	if text, err := os.ReadFile(kernelConfig); err == nil {
		files = append(files, File{kernelConfig, string(text)})
	}
	if !h.bare() {
		files = append(files, h.Files()...)
	}
	if h.Kind == Prepared {
		files = append(files,
			File{"/etc/sysctl.d/bed.conf", "net.ipv4.ip_forward = 1\n"},
			File{"/etc/default/kubelet", "KUBELET_EXTRA_ARGS=\n"},
		)
		files = append(files, KubeletUnit()...)
	}
	return files
}
