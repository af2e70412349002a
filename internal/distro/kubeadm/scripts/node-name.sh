# Starts every script of this package. Many of kubeadm's commands fail on a host whose own name can't be a Node's,
# even if the Node has another. On such a host, node_name is set, and kubeadm sees that as the host's name.
: "${node_name?}"

# as_node COMMAND...: runs a program that may be kubeadm.
as_node() {
	# shellcheck disable=SC2016 # The inner shell expands the variables.
	if [ -n "$node_name" ]; then unshare --uts sh -c 'hostname "$0" && exec "$@"' "$node_name" "$@"; else command "$@"; fi
}
kubeadm() { as_node kubeadm "$@"; }
