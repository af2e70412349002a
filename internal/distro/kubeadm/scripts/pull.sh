# Functions for an upgrade's images and programs.
: "${bin?}" "${phase_config?}" "${pull?}"

# use_new_kubeadm: makes `kubeadm` run the new version. That stays staged until the host is sure to keep it.
use_new_kubeadm() {
	# shellcheck disable=SC2317 # quietly calls it.
	kubeadm() { if [ -e "$bin/kubeadm.staged" ]; then as_node "$bin/kubeadm.staged" "$@"; else as_node "$bin/kubeadm" "$@"; fi; }
}

# pull_images CONFIG: pulls the new version's images as the config's imagePullPolicy says. If pull is "try", a failure is ignored.
# Only the preflight of init does that for a version that the cluster doesn't have yet. Its other checks mean nothing here.
pull_images() {
	[ -n "$pull" ] || return 0
	for pause in 0 2 4; do # A registry may fail for a moment.
		sleep $pause
		quietly kubeadm init phase preflight --config "$1" --ignore-preflight-errors all
		# shellcheck disable=SC2154 # quietly sets it.
		why=$(printf '%s\n' "$output" | grep 'WARNING ImagePull') || return 0
		[ "$pull" != try ] || return 0
	done
	fail "kubeadm can't pull the new images: $why"
}
