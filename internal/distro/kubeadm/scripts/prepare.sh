# Prepares a host for kubeadm, and keeps what it already has.
. journal.sh
: "${bin?}" "${cni_archive?}" "${crictl_archive?}" "${env_file?}" "${needs_unit?}" "${needs_runtime?}" "${environment?}"

set -- # The packages to install.
if [ -n "$needs_runtime" ] && ! command -v containerd >/dev/null; then
	if command -v dnf >/dev/null && dnf -q list containerd.io >/dev/null 2>&1; then set -- containerd.io; else set -- containerd; fi
fi
command -v iptables >/dev/null || set -- "$@" iptables
command -v tar >/dev/null || set -- "$@" tar
command -v conntrack >/dev/null || if command -v dnf >/dev/null; then set -- "$@" conntrack-tools; else set -- "$@" conntrack; fi
[ $# = 0 ] || packages "$@"

unpack() {
	[ -e "$1" ] || return 0
	mkdir -p "$2"
	tar -xzf "$1" --no-same-owner --skip-old-files -C "$2"
	rm -f "$1"
}
unpack "$cni_archive" /opt/cni/bin
unpack "$crictl_archive" "$bin"

put /etc/modules-load.d/nodectl.conf 644 'overlay
br_netfilter
'
put /etc/sysctl.d/90-nodectl.conf 644 'net.ipv4.ip_forward = 1
-net.bridge.bridge-nf-call-iptables = 1
-net.bridge.bridge-nf-call-ip6tables = 1
'
# Either may be built in, and kubeadm's own checks report what is missing.
modprobe -qa overlay br_netfilter 2>/dev/null || :
for key in ipv4/ip_forward bridge/bridge-nf-call-iptables bridge/bridge-nf-call-ip6tables; do
	if [ -e /proc/sys/net/$key ]; then echo 1 >/proc/sys/net/$key; fi
done

if [ -n "$needs_unit" ]; then
	back_up /etc/systemd/system/kubelet.service
	put /etc/systemd/system/kubelet.service 644 "[Unit]
Description=Kubernetes node agent
Wants=network-online.target
After=network-online.target containerd.service
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-$env_file
ExecStart=$bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml \$KUBELET_KUBEADM_ARGS \$KUBELET_EXTRA_ARGS
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
"
fi
set_environment kubelet.service "$environment"

if [ -n "$needs_runtime" ]; then
	set_environment containerd.service "$environment"
	quietly systemctl enable containerd.service
	restart_later containerd.service # That is once it has its config.
fi
mkdir -p /etc/kubernetes/manifests # Without it, a kubelet logs an error every second.
quietly systemctl enable kubelet.service
for program in kubeadm kubelet kubectl; do activate "$bin/$program"; done
