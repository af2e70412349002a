# Runs kubeadm's checks for an upgrade, and pulls a controller's images. The arguments are kubeadm's.
. change.sh
. pull.sh
: "${config?}"
use_new_kubeadm
dir=$(mktemp -d -p /run nodectl.XXXXXX)
trap 'rm -rf "$dir"' EXIT
printf %s "$config" >"$dir/upgrade.yaml"
printf %s "$phase_config" >"$dir/phase.yaml"

check() { quietly kubeadm upgrade "$@" ${config:+--config "$dir/upgrade.yaml"}; }
if ! why=$(check "$@" 2>&1); then
	# kubeadm gives its test Job 15 seconds. A controller manager that has just restarted needs as long to become the leader.
	case $why in *'ERROR CreateJob'*) check "$@" ;; *) fail "$why" ;; esac
fi
pull_images "$dir/phase.yaml"
