# Upgrades a cluster: the controllers in turn, and then the workers at once.
. lib.sh

# kubectl ARGUMENTS: runs on the workstation. Like a person, it tries again if the API is away for a moment.
kubectl() {
	tries=120
	until command kubectl "$@" >&2; do
		[ $((tries -= 1)) -gt 0 ] || return 1
		sleep 1
	done
}

upgrade_kubelet() {
	node=$(ssh -n "root@$1" hostname)
	kubectl drain "$node" --ignore-daemonsets
	on "$1" "$(fetch kubelet kubectl)
systemctl daemon-reload
systemctl restart kubelet"
	kubectl uncordon "$node"
}

upgrade_node() {
	on "$1" "$(fetch kubeadm)
kubeadm upgrade node"
	upgrade_kubelet "$1"
}

# The documentation also runs `kubeadm upgrade plan`, which changes nothing.
on "$first" "$(fetch kubeadm)
kubeadm upgrade apply --yes $version"
phase "upgrade apply"
upgrade_kubelet "$first"
phase "its kubelet"

for host in $others; do
	upgrade_node "$host"
	phase "upgrade a controller"
done

at_once "$workers" upgrade_node
phase "upgrade workers"
