# Functions for wiping a host without deleting anything through a mount.
. lib.sh

# stop_pods KUBELET_DIR: kills the processes of that kubelet's pods. It finds them by their cgroups, so it needs no working runtime.
# A cgroup is named after the pod's UID, with underscores for dashes under systemd.
stop_pods() {
	pod_ids=$(for pod in "$1"/pods/????????*; do
		if [ -d "$pod" ]; then printf 'pod%s\n' "${pod##*/}"; fi
	done | sed 's/-/[-_]/g')
	[ -n "$pod_ids" ] || return 0
	tries=300
	while pids=$(grep -ls -e "$pod_ids" /proc/[0-9]*/cgroup | cut -d/ -f3 | while read -r pid; do
		grep -qs '^State:.Z' "/proc/$pid/status" || echo "$pid"
	done); [ -n "$pids" ]; do
		[ $((tries -= 1)) -gt 0 ] || fail "can't stop the pods, so nothing was deleted: reboot the host and run again"
		for pid in $pids; do kill -KILL "$pid" 2>/dev/null || :; done
		sleep 0.1
	done
}

# mounts_in DIR/ KEPT/: prints the mount points at and below DIR, except KEPT, the newest first.
mounts_in() {
	cut -d' ' -f5 /proc/self/mountinfo | sed 's/\\/\\0/g' | tac | while read -r point; do
		case $point in *\\*) point=$(printf %b "$point") ;; esac
		case $point/ in "$1"*) [ "$point/" = "$2" ] || printf '%s\n' "$point" ;; esac
	done
}

# unmount_all DIR/ KEPT/: unmounts what mounts_in prints, or fails.
unmount_all() {
	mounts_in "$@" | while IFS= read -r point; do umount -- "$point" 2>/dev/null || umount -l -- "$point" 2>/dev/null || :; done
	left=$(mounts_in "$@" | head -n 1)
	[ -z "$left" ] || fail "can't unmount $left, and a wipe would delete what is in it: unmount it and run again"
}

# unmount_below DIR: unmounts everything inside a directory, wherever links lead. The directory itself stays mounted.
unmount_below() {
	real=$(readlink -m -- "$1")
	[ "$real" != / ] || fail "$1 is the root directory, which can't be wiped"
	unmount_all "$real/" "$real/"
}

# erase PATH: deletes a path. What is mounted at it, or what it links to, keeps its content.
erase() {
	unmount_all "$(readlink -m -- "${1%/*}")/${1##*/}/" ''
	rm -rf --one-file-system -- "$1"
}

# erase_data DIR: deletes a data directory. If it is a link or its own file system, it is emptied and stays.
erase_data() {
	[ -d "$1" ] || return 0
	unmount_below "$1"
	find "$1/" -mindepth 1 -maxdepth 1 ! -name lost+found -exec rm -rf --one-file-system -- {} +
	rmdir -- "$1" 2>/dev/null || :
}

# forget_service: deletes the notes about a wiped service, and its snapshots, which hold the cluster's keys.
# The notes about files stay, because the files do.
forget_service() {
	for note in flags install-keys settings installed-settings reboot restarting renewing undo restoring restore stopped snapshots waiting-units; do rm -rf "/var/lib/nodectl/$note"; done
}
