# Upgrades the host, if given a verb, and restarts the kubelet. Prints the time at which the old one was gone.
. change.sh
: "${bin?}" "${verb?}" "${version?}" "${config?}" "${kubeconfig?}" "${new_environment?}" "${environment?}"
PATH=$bin:$PATH
if [ -n "$verb" ]; then
	activate "$bin/kubeadm"
	trap 'rm -f /run/nodectl/kubeadm.yaml' EXIT
	put /run/nodectl/kubeadm.yaml 600 "$config"
fi

put /var/lib/nodectl/restarting 600 ''
edit "$@"
case $verb in
apply) quietly kubeadm upgrade apply "$version" --yes --kubeconfig "$kubeconfig" ${config:+--config /run/nodectl/kubeadm.yaml} ;;
node) quietly kubeadm upgrade node --kubeconfig "$kubeconfig" ${config:+--config /run/nodectl/kubeadm.yaml} ;;
esac
# The kubelet comes last, so that a Node at the new version means a host that is done.
if [ -n "$verb" ]; then activate "$bin/kubectl"; activate "$bin/kubelet"; fi
if [ -n "$new_environment" ]; then
	set_environment kubelet.service "$environment"
	set_environment containerd.service "$environment"
	systemctl daemon-reload
	systemctl try-restart containerd.service 2>/dev/null || :
fi
systemctl stop kubelet.service
stopped=$(date +%s%N)
systemctl start kubelet.service
# Its health port can be moved or closed, but a kubelet that has read its flags and config listens somewhere.
listens() { ss -Hltnp | grep -q "pid=$pid,"; }
await kubelet.service 120 listens
echo "$stopped"
