# Prints the boot ID, whether the system asks for a reboot, and the note of the last reboot.
# An old note is left out, so that a round that nobody finished doesn't spare hosts from a later one.
. boot.sh
echo "$boot_id"
if [ -n "${ask?}" ]; then reboot_needed; else echo unknown; fi
if [ -n "$(find "$reboot_note" -mtime -3 2>/dev/null)" ]; then cat "$reboot_note"; fi
