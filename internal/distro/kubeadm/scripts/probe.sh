# The probe's part for kubeadm.
. report-system.sh
. report-etcd.sh
. report-runtime.sh
. certificates.sh
: "${kubeadm_certificates?}" "${etcd_dir?}" "${containerd_socket?}"
manifests=/etc/kubernetes/manifests pki=/etc/kubernetes/pki

file kubeadm-ca $pki/ca.crt
file kubelet-config /var/lib/kubelet/config.yaml
mark kubeadm /var/lib/kubelet/kubeadm-flags.env
line kubeadm-unfinished /var/lib/kubelet/nodectl-unfinished
mark apiserver $manifests/kube-apiserver.yaml
for path in ca.key sa.key; do mark kubeadm-keys $pki/$path; done
mark kubeadm-etcd $pki/etcd/peer.key
mark etcd-manifest $manifests/etcd.yaml
if wanted admin; then
	# shellcheck disable=SC2086 # It is a list of paths.
	if [ -d $pki ]; then certificates kubeadm-certificate /etc/kubernetes $kubeadm_certificates; fi
	for path in ca front-proxy-ca etcd/ca; do mark "kubeadm-key pki/$path.crt" $pki/$path.key; done
	mark kubeadm-renewing /var/lib/nodectl/renewing
	file apiserver $manifests/kube-apiserver.yaml
	file kubeadm-admin /etc/kubernetes/admin.conf
	line kubeadm-digest $pki/nodectl-config.sha256
fi

needs_install() { [ ! -e /var/lib/kubelet/kubeadm-flags.env ] || [ -e /var/lib/kubelet/nodectl-unfinished ]; }

# is_package_default PATH: succeeds for a config file that is still as its package shipped it.
is_package_default() {
	if command -v dpkg-query >/dev/null; then
		sum=$(md5sum <"$1")
		dpkg-query -s containerd containerd.io 2>/dev/null | grep -qF " $1 ${sum%% *}"
	else
		rpm -qf "$1" >/dev/null 2>&1 && ! rpm -Vf "$1" | grep -q "5.* $1\$"
	fi
}

if wanted kubeadm; then
	if [ -e /etc/os-release ]; then file os-release /etc/os-release; else file os-release /usr/lib/os-release; fi
	if needs_install; then
		room /var/lib/containerd /var/lib/kubelet /usr/local/bin "$etcd_dir"
		if [ -d "$etcd_dir/lost+found" ] && [ "$(ls -A -- "$etcd_dir/")" = lost+found ]; then say etcd-new-disk yes; fi
	else
		installed
	fi
	upstream /etc/kubernetes/kubelet.conf
	kubelet_certificate kubeadm-kubelet-certificate /etc/kubernetes/kubelet.conf /var/lib/kubelet/pki/kubelet-client-current.pem
	volumes_inside /var/lib/kubelet
	if [ -e $manifests/kube-apiserver.yaml ] || [ -e $pki/sa.key ]; then
		section control-plane-images
		# An unfinished upgrade leaves a note with the old image.
		grep -hs '^ *image:' $manifests/kube-apiserver.yaml $manifests/kube-controller-manager.yaml $manifests/kube-scheduler.yaml /var/lib/kubelet/nodectl-upgrading || :
	fi
	if [ -e $pki/etcd/peer.key ]; then
		report_etcd $pki/etcd/ca.crt $pki/etcd/healthcheck-client
		file apiserver-stopped /var/lib/nodectl/stopped/kube-apiserver.yaml
		file etcd-manifest $manifests/etcd.yaml
		# Without the manifest, data counts as this cluster's only if it holds the cluster's CA certificate.
		if [ ! -e $manifests/etcd.yaml ] && [ -d "$etcd_dir/member" ]; then
			ca_line=$(tail -n 3 $pki/ca.crt 2>/dev/null | head -n 1)
			if [ -n "$ca_line" ] && grep -rqF -- "$ca_line" "$etcd_dir/member/"; then say etcd-data "$etcd_dir"; else say etcd-data-unknown "$etcd_dir"; fi
		fi
	fi
	if command -v containerd >/dev/null; then
		section containerd
		# Starting the program is a large part of a probe's time, and only an install needs its version.
		if needs_install; then containerd --version; fi
		for path in /run/containerd/io.containerd.runtime.v2.task/*/*; do
			case $path in */k8s.io/*) ;; *) mark containers "$path" ;; esac
		done
	fi
	config=/etc/containerd/config.toml
	report_runtime "$containerd_socket" /var/lib/nodectl/images $config
	if [ -e $config ] && needs_install; then
		if is_package_default $config; then say containerd-package-config yes; fi
		section cni-dirs
		grep -o "/[^\"']*" $config | while read -r dir; do if [ -e "$dir/loopback" ]; then echo "$dir"; fi; done
	fi
fi
