# Prints a join token and, given a config, shares the control plane's certificates under its key.
PATH=$1:$PATH
lifetime=$2 config=$3
if [ -n "$config" ]; then
	trap 'rm -f /run/nodectl/kubeadm.yaml' EXIT
	put /run/nodectl/kubeadm.yaml 600 "$config"
	quietly kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print --config /run/nodectl/kubeadm.yaml
fi
kubeadm token create --ttl "$lifetime" --description nodectl
