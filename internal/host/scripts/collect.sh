# Prints the files of a report, each as a section. The distribution's part defines part_log.
# The arguments are files with settings. It reads no key, kubeconfig or service environment.
. report.sh
: "${units?}" "${parts?}" "${lines?}"

show() { printf '\n$ %s\n' "$*"; timeout 10 "$@" 2>&1 </dev/null || :; }
section 'file system.txt'
show date -u
show uname -a
show cat /etc/os-release /proc/uptime /proc/loadavg /proc/swaps
show head -n 3 /proc/meminfo
show df -h -l -x tmpfs -x overlay
show ip -o addr
show ip route
show systemctl --failed --no-pager
for program in kubelet containerd; do
	if command -v $program >/dev/null; then show $program --version; fi
done

for unit in $units; do
	[ "$(systemctl show -p LoadState --value "$unit" 2>/dev/null)" = loaded ] || continue
	section "file services/$unit.txt"; systemctl show -p ActiveState,SubState,NRestarts,ActiveEnterTimestamp,ExecStart,DropInPaths "$unit"
	section "file logs/$unit.log"; journalctl -u "$unit" -n "$lines" --no-pager -o short-iso 2>&1 || :
done
for part in $parts; do
	section "file logs/$part.log"; part_log "$part" | tail -n "$lines"
done
for path; do file "file settings$path" "$path"; done
line hostname /proc/sys/kernel/hostname
section end
