# Wipes what kubeadm put on the host. The programs stay.
. change.sh
: "${bin?}"
PATH=$bin:$PATH
etcd_data=$(sed -n 's/^ *- --data-dir=//p' /etc/kubernetes/manifests/etcd.yaml 2>/dev/null) || :
# With no kubeconfig, kubeadm doesn't wait for a cluster that may be gone. nodectl sees to the etcd member.
quietly kubeadm reset --force --skip-phases remove-etcd-member --kubeconfig /run/nodectl/none
rm -rf -- "${etcd_data:-/var/lib/etcd}/member" /etc/kubernetes/tmp
forget_service
edit "$@"
set_environment kubelet.service ''
set_environment containerd.service ''
systemctl daemon-reload
