# Lists the images that kubeadm uses. With a version, it asks no server.
: "${bin?}" "${version?}"
PATH=$bin:$PATH
kubeadm=kubeadm
if [ -e "$bin/kubeadm.staged" ]; then kubeadm=$bin/kubeadm.staged; fi
"$kubeadm" config images list --kubernetes-version "$version"
