# Notes that the host has had its turn in a round, and starts its reboot. Prints "skipped" if the system needs none.
. change.sh
. boot.sh
: "${round?}" "${job?}" "${from?}" "${if_needed?}"
note_turn() { put "$reboot_note" 600 "$round $job $1 $(date +%s) open"; }

[ "$boot_id" = "$from" ] || fail "it has rebooted since the plan was made: run again"
if [ -n "$if_needed" ] && [ "$(reboot_needed)" = no ]; then
	note_turn none
	echo skipped
	exit
fi
note_turn "$from"
sync "${reboot_note%/*}"
if [ -d /run/systemd/system ]; then quietly systemctl reboot; else quietly reboot; fi
