# Removes the files in the arguments, and restarts the units whose files have changed. See restart_later.
# On a member that is part of a restart, which a failure undoes. runtime_unit must also serve the CRI at socket.
. journal.sh
. containerd.sh
: "${member?}" "${runtime_unit?}" "${socket?}"
[ -z "$member" ] || begin_restart ''

for path; do
	[ -z "$runtime_unit" ] || restart_later "$runtime_unit"
	remove_runtime_file "$path"
done

# stays_up UNIT: systemd calls most services started before they have read their files, so this watches for a moment.
stays_up() {
	started=$(systemctl show -p InvocationID "$1")
	for _ in 1 2 3 4 5 6; do
		sleep 0.5
		case $(systemctl show -p Type,ActiveState "$1" | sort | tr '\n' ' ') in
		'ActiveState=inactive Type=oneshot ') return ;;
		'ActiveState=active '*) [ "$(systemctl show -p InvocationID "$1")" = "$started" ] || return ;;
		*) return 1 ;;
		esac
	done
}

if [ -e $waiting_units ]; then
	while read -r waiting <&8; do
		(journaling='' && restart_unit "$waiting") 8<&- # restart_later has noted how to undo it.
		if [ "$waiting" = "$runtime_unit" ]; then
			await_cri "$waiting" "$socket"
		else
			stays_up "$waiting" || fail_with_log "$waiting" "$waiting doesn't stay up"
		fi
	done 8<$waiting_units
	remove $waiting_units
fi
end_restart 0
