# Prints a join token. Given a config, it also uploads the control plane's certificates under that config's key.
# It changes only the cluster, so it needs no lock on the host.
. lib.sh
: "${bin?}" "${lifetime?}" "${config?}"
PATH=$bin:$PATH
if [ -n "$config" ]; then
	config_file=$(mktemp -p /run nodectl.XXXXXX)
	trap 'rm -f "$config_file"' EXIT
	trap '' HUP PIPE
	printf %s "$config" >"$config_file"
	quietly kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print --config "$config_file" --kubeconfig /etc/kubernetes/admin.conf
fi
# By default, kubeadm would prefer $KUBECONFIG and ~/.kube/config, which may be for another cluster.
kubeadm token create --ttl "$lifetime" --description nodectl --kubeconfig /etc/kubernetes/admin.conf
