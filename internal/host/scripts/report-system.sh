# Functions for the facts that only an install needs.
. report.sh

# room DIR...: reports the free and total blocks, and their size, of the file system that has or will have each directory.
room() {
	for room_dir; do
		room_path=$room_dir
		until [ -d "$room_path/" ] || [ "$room_path" = "${room_path%/*}" ]; do room_path=${room_path%/*}; done
		section "room $room_dir"; stat -f -c '%a %b %S' -- "$room_path/" || :
	done
}

report_system() {
	file swaps /proc/swaps
	section fstab-swap; grep -s swap /etc/fstab || :
	for path in /etc/systemd/system/*.wants/*.swap /etc/systemd/system/*.requires/*.swap /run/systemd/generator*/swap.target.*/*.swap; do
		if [ -e "$path" ] && [ ! -c "/etc/systemd/system/${path##*/}" ]; then say swap-unit "$path"; fi
	done
	section listening; grep -hs ' 0A ' /proc/net/tcp /proc/net/tcp6 || :
	section routes; ip -o route show scope global || :
	section routes6; ip -6 -o route show default 2>/dev/null || :
	section cni-files
	for path in /etc/cni/net.d/*; do
		if [ -f "$path" ]; then printf '%s\n' "${path##*/}"; fi
	done
	if [ ! -e /proc/sys/net/bridge/bridge-nf-call-iptables ]; then
		read -r release </proc/sys/kernel/osrelease
		grep -qs '/br_netfilter\.ko[.a-z]*:' "/lib/modules/$release/modules.dep" || modinfo br_netfilter >/dev/null 2>&1 || say no-br-netfilter "$release"
	fi
}
