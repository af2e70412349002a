# Lists the images that kubeadm uses with a config or, if that is empty, for a version. It asks no server.
: "${bin?}" "${version?}" "${config?}"
PATH=$bin:$PATH
kubeadm=kubeadm
if [ -e "$bin/kubeadm.staged" ]; then kubeadm=$bin/kubeadm.staged; fi
if [ -n "$config" ]; then
	printf %s "$config" | as_node "$kubeadm" config images list --config /dev/stdin
else
	as_node "$kubeadm" config images list --kubernetes-version "$version"
fi
