# Prepares a host for kubeadm, and keeps what it already has.
. journal.sh
: "${bin?}" "${cni_archive?}" "${crictl_archive?}" "${env_file?}" "${needs_unit?}" "${needs_runtime?}" "${environment?}"
: "${runtime_package?}" "${swap_off?}" "${ipv6?}" "${needs_bridge_filter?}"
bridge_filter=/proc/sys/net/bridge/bridge-nf-call-iptables

set -- # The packages to install.
[ -z "$runtime_package" ] || command -v containerd >/dev/null || set -- "$runtime_package"
[ -e $bridge_filter ] || command -v modprobe >/dev/null || set -- "$@" kmod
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
modprobe -qa overlay br_netfilter 2>/dev/null || : # Either may be built in.
if [ -n "$needs_bridge_filter" ] && [ ! -e $bridge_filter ]; then
	if command -v dnf >/dev/null; then packages "kernel-modules-extra-$(uname -r)"; fi
	quietly modprobe br_netfilter
	[ -e $bridge_filter ] || fail "br_netfilter is loaded, but $bridge_filter is missing"
fi

sysctls='net/ipv4/ip_forward = 1
-net/bridge/bridge-nf-call-iptables = 1
-net/bridge/bridge-nf-call-ip6tables = 1
'
if [ -n "$ipv6" ]; then
	# Once it forwards, the kernel ignores router advertisements unless accept_ra is 2, and would lose its default route.
	for device in $(ip -6 -o route show proto ra | sed -n 's/.* dev \([^ ]*\).*/\1/p' | sort -u); do
		if [ "$(cat "/proc/sys/net/ipv6/conf/$device/accept_ra")" != 0 ]; then sysctls="${sysctls}net/ipv6/conf/$device/accept_ra = 2
"; fi
	done
	sysctls="${sysctls}net/ipv6/conf/all/forwarding = 1
"
fi
put /etc/sysctl.d/90-nodectl.conf 644 "$sysctls"
printf %s "$sysctls" | while read -r key _ value; do
	if [ -e "/proc/sys/${key#-}" ]; then echo "$value" >"/proc/sys/${key#-}"; fi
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
if [ -n "$swap_off" ]; then
	put /etc/systemd/system/kubelet.service.d/nodectl-swap.conf 644 "[Unit]
After=swap.target

[Service]
ExecStartPre=-/bin/sh -c \"grep -qs -e 'failSwapOn: false' -e fail-swap-on=false /var/lib/kubelet/config.yaml $env_file || swapoff -a\"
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
