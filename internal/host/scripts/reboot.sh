# Notes the reboot and starts it. Prints "skipped" if the system needs none.
. change.sh
. boot.sh
: "${round?}" "${job?}" "${from?}" "${if_needed?}"
[ "$boot_id" = "$from" ] || fail "it has rebooted since the plan was made: run again"
if [ -n "$if_needed" ] && [ "$(reboot_needed)" = no ]; then
	put "$reboot_note" 600 "$round $job none open"
	echo skipped
	exit
fi
put "$reboot_note" 600 "$round $job $from open"
sync "${reboot_note%/*}"
if [ -d /run/systemd/system ]; then quietly systemctl reboot; else quietly reboot; fi
