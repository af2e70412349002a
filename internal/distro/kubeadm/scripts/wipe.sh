# Wipes what kubeadm put on the host. The programs stay. The arguments are those of edit.
. change.sh
. erase.sh
: "${bin?}" "${kubelet_dir?}" "${cri_socket?}" "${etcd_data?}"
PATH=$bin:$PATH

systemctl stop kubelet.service || ! systemctl -q is-active kubelet.service
stop_pods "$kubelet_dir"
# kubeadm reset empties the last three.
for dir in "$kubelet_dir" /var/lib/kubelet /etc/kubernetes/manifests /etc/kubernetes/pki; do unmount_below "$dir"; done
# etcd's data goes first, because kubeadm reset deletes the files that tell where it is.
if [ -n "$etcd_data" ]; then
	db=$etcd_data/member/snap/db
	[ ! -e "$db" ] || flock -w 5 "$db" true || fail "an etcd that is not a pod is using $etcd_data: stop it and run again"
	erase_data "$etcd_data/member"
fi
# Without a kubeconfig, kubeadm doesn't wait for a cluster that may be gone.
# Its etcd phase would empty /var/lib/etcd on any host. nodectl removes the etcd member itself.
quietly kubeadm reset --force --skip-phases remove-etcd-member --kubeconfig /run/nodectl/none --cri-socket "$cri_socket"
erase /etc/kubernetes/tmp
forget_service
edit "$@"
remove /etc/systemd/system/kubelet.service.d/nodectl-swap.conf
set_environment kubelet.service ''
set_environment containerd.service ''
systemctl daemon-reload
