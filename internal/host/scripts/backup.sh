# Functions that read what a backup holds. They change nothing.
. local-etcd.sh
: "${ca?}" "${pair?}"

# link_files DIR [NAME PATH]...: links each path that exists into a directory, under its name in the archive.
link_files() {
	links=$1
	shift
	while [ $# -gt 0 ]; do
		if [ -e "$2" ]; then
			mkdir -p -- "$(dirname -- "$links/$1")"
			ln -s -- "$2" "$links/$1"
		fi
		shift 2
	done
}

# pack ARGUMENT...: runs tar so that it follows links.
pack() { tar --create --file - --dereference --hard-dereference "$@"; }

# pack_files [NAME PATH]...: prints a tar stream of those files.
pack_files() {
	scratch=$(mktemp -d -p /run nodectl.XXXXXX)
	trap 'rm -rf -- "$scratch"' EXIT
	trap '' HUP PIPE
	link_files "$scratch" "$@"
	find "$scratch" -mindepth 1 -maxdepth 1 -printf '%f\n' | pack -C "$scratch" -T -
}

# etcd_snapshot: prints etcd's snapshot, as JSON messages.
etcd_snapshot() { local_etcd "$ca" "$pair" maintenance/snapshot --speed-limit 1 --speed-time 60; }
