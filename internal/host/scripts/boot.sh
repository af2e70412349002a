# Functions and names for the scripts that deal with reboots.
# shellcheck disable=SC2034 # The scripts that include this one use them.

# The note has one line: the round, the job's digest, the boot ID from before the reboot, and "open" or "closed".
reboot_note=/var/lib/nodectl/reboot
read -r boot_id </proc/sys/kernel/random/boot_id

# reboot_needed: prints yes, no or unknown.
reboot_needed() {
	if [ -e /run/reboot-required ] || [ -e /run/reboot-needed ]; then
		echo yes
	elif command -v dnf >/dev/null; then
		case $(dnf -C needs-restarting -r 2>&1 </dev/null) in
		*'Reboot is required'*) echo yes ;;
		*'Reboot should not be necessary'*) echo no ;;
		*) echo unknown ;;
		esac
	elif command -v dpkg >/dev/null || command -v zypper >/dev/null; then
		echo no
	else
		echo unknown
	fi
}
