# Ends the probe with the facts that provisioning needs.
# The arguments are pairs: a declared file, and the note that says which URL it came from.
. report-system.sh

if wanted provision; then
	file written /var/lib/nodectl/flags
	file installed-settings /var/lib/nodectl/installed-settings
	section addresses; ip -o addr show scope global || :
	if [ -e /proc/sys/kernel/arch ]; then line arch /proc/sys/kernel/arch; else section arch; uname -m; fi
	if [ -d /sys/fs/cgroup/memory ] && [ ! -e /sys/fs/cgroup/cgroup.controllers ]; then say cgroup-v1 yes; fi
	wanted installed || report_system
	while [ $# -gt 0 ]; do
		if [ -f "$1" ]; then
			section "stat $1"; stat -L -c '%a %U %u %G %g' -- "$1"; sha256sum <"$1"
			line "origin $1" "$2"
		elif [ -e "$1" ]; then
			say "special $1" "$(readlink -f -- "$1") is a $(stat -L -c %F -- "$1")"
		fi
		shift 2
	done
fi
if wanted provision || wanted admin; then section clock; date +%s; fi
section end
