# Functions and names for the scripts that deal with reboots.
# shellcheck disable=SC2034 # The scripts that include this one use them.

# The note has one line: the round, the job's digest, the boot ID from before the reboot, the time, and "open" or "closed".
reboot_note=/var/lib/nodectl/reboot
boot_id=$(cat /proc/sys/kernel/random/boot_id) || :

# reboot_needed: prints yes or no, or nothing if the system can't tell.
reboot_needed() {
	if [ -e /run/reboot-required ] || [ -e /run/reboot-needed ]; then
		echo yes
	elif command -v dnf >/dev/null; then
		case $(dnf -C needs-restarting -r 2>&1 </dev/null) in
		*'Reboot is required'*) echo yes ;;
		*'Reboot should not be necessary'*) echo no ;;
		esac
	elif command -v dpkg >/dev/null; then
		# Debian notes a new kernel in /run only if unattended-upgrades is installed.
		booted=$(sed -n 's/^btime //p' /proc/stat)
		if [ -n "$(find /boot -maxdepth 1 -type f -name 'vmlinu[xz]-*' -newerct "@$booted" 2>/dev/null)" ]; then echo yes; else echo no; fi
	elif command -v zypper >/dev/null; then
		echo no
	fi
}
