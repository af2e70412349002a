# Prints the programs that are neither installed nor staged at the version.
# The arguments are pairs: a program, and the arguments that make it print its version.
. change.sh
: "${version?}"
command -v curl >/dev/null || packages curl ca-certificates

has_version() {
	[ -x "$1" ] || return 1
	printf '%s\n' "$2" | xargs "$1" 2>/dev/null | tr ' ' '\n' | grep -qxF -- "$version"
}

while [ $# -gt 0 ]; do
	program=$1 version_args=$2
	shift 2
	if has_version "$program" "$version_args"; then
		rm -f -- "$program.staged"
	elif ! has_version "$program.staged" "$version_args"; then
		rm -f -- "$program.staged"
		printf '%s\n' "$program"
	fi
done
