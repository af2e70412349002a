# The probe's part for kubeadm.
. report.sh

file kubeadm-ca /etc/kubernetes/pki/ca.crt
file kubelet-config /var/lib/kubelet/config.yaml
mark kubeadm /var/lib/kubelet/kubeadm-flags.env
mark kubeadm /etc/kubernetes/pki/ca.key
line kubeadm-unfinished /var/lib/kubelet/nodectl-unfinished
mark apiserver /etc/kubernetes/manifests/kube-apiserver.yaml
if wanted admin; then
	file apiserver /etc/kubernetes/manifests/kube-apiserver.yaml
	file kubeadm-admin /etc/kubernetes/admin.conf
	line kubeadm-digest /etc/kubernetes/pki/nodectl-config.sha256
fi
if wanted provision; then upstream /etc/kubernetes/kubelet.conf; fi
if wanted kubeadm && command -v containerd >/dev/null; then
	section containerd; containerd --version
	for path in /run/containerd/io.containerd.runtime.v2.task/*/*; do
		case $path in */k8s.io/*) ;; *) mark containers "$path" ;; esac
	done
fi
