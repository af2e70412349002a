# Upgrades the host, if given a verb, and restarts the kubelet. Prints the time at which the old one was gone.
. parts.sh
. reconfigure.sh
: "${bin?}" "${verb?}" "${version?}" "${config?}" "${kubeconfig?}" "${new_environment?}" "${environment?}" "${parts?}"
PATH=$bin:$PATH
begin_restart "$verb"
set_servers
make_certificates
edit "$@"

if [ -n "$verb" ]; then
	activate "$bin/kubeadm"
	put $scratch/kubeadm.yaml 600 "$config"
	quietly kubeadm upgrade "$verb" --kubeconfig "$kubeconfig" ${config:+--config "$scratch/kubeadm.yaml"} ${version:+"$version" --yes}
	# The kubelet comes last, so that a Node at the new version means a host that is done.
	activate "$bin/kubectl"
	activate "$bin/kubelet"
fi
if [ -n "$new_environment" ]; then
	set_environment kubelet.service "$environment"
	set_environment containerd.service "$environment"
	if systemctl -q is-active containerd.service; then restart_unit containerd.service; fi
fi
# shellcheck disable=SC2086 # It is a list.
restart_kubelet $parts
end_restart "$stopped"
