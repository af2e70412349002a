# Upgrades the host, if given a verb, and restarts the kubelet. Prints the time at which the old one was gone.
# With a phase config, this script replaces the control plane, and kubeadm does the rest of the upgrade.
. parts.sh
. reconfigure.sh
. upgrade.sh
. containerd.sh
: "${verb?}" "${version?}" "${config?}" "${new_environment?}" "${environment?}" "${parts?}" "${containerd_socket?}"
PATH=$bin:$PATH

apply_environment() {
	[ -n "$new_environment" ] || return 0
	set_environment kubelet.service "$environment"
	set_environment containerd.service "$environment"
	systemctl -q is-active containerd.service || return 0
	restart_unit containerd.service
	# Its CRI answers later than systemd calls it started. The socket is empty if the kubelet uses another runtime.
	[ -z "$containerd_socket" ] || await_cri containerd.service "$containerd_socket"
}

if [ -n "$phase_config" ]; then begin_restart; else begin_restart "$verb"; fi
set_servers
make_certificates
if [ -n "$parts" ]; then
	# A kubelet that saw a new manifest would signal the part too. At a second signal, the API server drops its requests.
	trap 'set +e; undo_after_failure; rm -rf $scratch; systemctl start kubelet.service' EXIT
	systemctl stop kubelet.service
fi
edit "$@"
if [ -n "$phase_config" ]; then
	apply_environment
	replace_control_plane
fi
if [ -n "$verb" ]; then
	activate "$bin/kubeadm"
	put $scratch/kubeadm.yaml 600 "$config"
	quietly kubeadm upgrade "$verb" --kubeconfig "$kubeconfig" ${config:+--config "$scratch/kubeadm.yaml"} ${version:+"$version" --yes}
	# The kubelet comes last, so that a Node at the new version means a host that is done.
	activate "$bin/kubectl"
	activate "$bin/kubelet"
fi
[ -n "$phase_config" ] || apply_environment
# shellcheck disable=SC2086 # It is a list.
restart_kubelet $parts
[ -z "$verb" ] || rm -f $upgrade_note
end_restart "$stopped"
