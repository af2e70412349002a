# Runs kubeadm init or join, and prints the time at which it began.
bin=$1 verb=$2 config=$3 discovery=$4 digest=$5
shift 5
PATH=$bin:$PATH
trap 'rm -f /run/nodectl/kubeadm.yaml /run/nodectl/discovery.yaml /etc/kubernetes/bootstrap-kubelet.conf' EXIT
edit "$@"
put /run/nodectl/kubeadm.yaml 600 "$config"
put /run/nodectl/discovery.yaml 600 "$discovery"
began=$(date +%s)

# What these checks refuse has changed nothing, so it leaves nothing to wipe.
if [ "$verb" = init ]; then quietly kubeadm init phase preflight --config /run/nodectl/kubeadm.yaml; fi
# It lies where kubeadm reset clears it, also one run by hand.
put /var/lib/kubelet/nodectl-unfinished 600 "$verb"
if [ "$verb" = init ]; then set -- --skip-token-print; else set --; fi
if ! (quietly kubeadm "$verb" --config /run/nodectl/kubeadm.yaml "$@"); then
	if [ -e /var/lib/kubelet/config.yaml ]; then fail_with_log kubelet.service "kubeadm $verb didn't finish"; fi
	[ -e /etc/kubernetes/pki/ca.crt ] || rm /var/lib/kubelet/nodectl-unfinished
	exit 1
fi
[ -z "$digest" ] || put /etc/kubernetes/pki/nodectl-config.sha256 600 "$digest"
rm /var/lib/kubelet/nodectl-unfinished
echo "$began"
