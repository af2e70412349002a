# Prints the manifest that kubeadm would write for a part, and changes nothing.
# The arguments are in threes: `variable NAME VALUE` for kubeadm's proxy variables, and `patch NAME TEXT`.
. lib.sh
: "${bin?}" "${phase?}" "${part?}" "${config?}"
trap '' HUP PIPE
dir=$(mktemp -d -p /run nodectl.XXXXXX)
trap 'rm -rf "$dir"' EXIT
cd "$dir" || exit
mkdir patches
printf %s "$config" >kubeadm.yaml
for name in $(env | sed -n 's/^\([[:alnum:]_]*_proxy\)=.*/\1/Ip'); do unset "$name"; done
while [ $# -gt 0 ]; do
	if [ "$1" = patch ]; then printf %s "$3" >"patches/$2"; else export "$2=$3"; fi
	shift 3
done
export KUBEADM_INIT_DRYRUN_DIR="$dir"
# shellcheck disable=SC2086 # The phase is two words.
quietly "$bin/kubeadm" init phase $phase --dry-run --config kubeadm.yaml
cat "$part.yaml"
