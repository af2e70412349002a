# Prints the programs that are not yet here, or staged, at the version.
version=$1
shift
command -v curl >/dev/null || packages curl ca-certificates

has_version() {
	[ -x "$1" ] || return 1
	case ${1##*/} in
	kubelet*) "$1" --version ;;
	kubeadm*) "$1" version -o short ;;
	kubectl*) "$1" version --client ;;
	*) "$1" version ;;
	esac 2>/dev/null | tr ' ' '\n' | grep -qxF -- "$version"
}

for program; do
	if has_version "$program"; then
		rm -f -- "$program.staged"
	elif ! has_version "$program.staged"; then
		rm -f -- "$program.staged"
		printf '%s\n' "$program"
	fi
done
