# Renews the certificates that the arguments name, and restarts the control plane. Prints the time at which the old kubelet was gone.
. parts.sh
: "${bin?}" "${config?}" "${declared?}" "${node?}" "${kubelet?}" "${cert_dir?}" "${no_wait?}"
PATH=$bin:$PATH
settings=/run/nodectl/kubeadm.yaml
trap 'rm -f $settings' EXIT
put $settings 600 "$config"

# Until the parts have restarted, some of them use the old certificates. The note makes the next run finish the job.
put /var/lib/nodectl/renewing 600 ''
# With no config, kubeadm uses the cluster's own settings. If the API doesn't answer, it waits ten seconds for them each time.
offline=$declared$no_wait
for name; do
	quietly kubeadm certs renew "$name" ${offline:+--config $settings}
	case $output in *'Falling back'*) offline=yes ;; esac
done

# The API can't sign this one, because it doesn't run until the kubelet does.
if [ -n "$kubelet" ]; then
	quietly kubeadm kubeconfig user --client-name "system:node:$node" --org system:nodes --config $settings
	pem=$cert_dir/kubelet-client-$(date +%Y-%m-%d-%H-%M-%S).pem current=$cert_dir/kubelet-client-current.pem
	put "$pem" 600 "$(printf '%s\n' "$output" | sed -n 's/^ *client-\(certificate\|key\)-data: //p' | base64 -d)
"
	ln -sfn -- "$pem" "$current"
	put /etc/kubernetes/kubelet.conf 600 "$(sed -E "s#^( *client-(certificate|key))(-data)?: .*#\1: $current#" /etc/kubernetes/kubelet.conf)
"
fi

if [ -n "$no_wait" ]; then
	# etcd and the API server read their new files by themselves. A new kubelet starts crashed parts without its back-off.
	set --
else
	set -- kube-apiserver kube-controller-manager kube-scheduler
	if [ -e /etc/kubernetes/manifests/etcd.yaml ]; then set -- etcd "$@"; fi
fi
stop_parts "$@"
start_kubelet
await_parts "$@"
[ -n "$no_wait" ] || rm /var/lib/nodectl/renewing
echo "$stopped"
