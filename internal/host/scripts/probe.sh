# Starts the probe, which reports on the host and changes nothing.
. report.sh

# Wait for a step that a killed run left running. A run that is still alive is detected by its lock.
if wanted wait && [ -e /run/nodectl/work ]; then
	exec 9</run/nodectl/work
	if flock -n -s 9 || { flock -n -s /run/nodectl/lock true && flock -s -w 900 9; }; then
		line generation /run/nodectl/work
	fi
fi

line hostname /proc/sys/kernel/hostname
line machine-id /var/lib/dbus/machine-id
line machine-id /etc/machine-id
if [ -d /run/systemd/system ]; then say systemd yes; fi
file install-keys /var/lib/nodectl/install-keys
file waiting-units /var/lib/nodectl/waiting-units
mark restarting /var/lib/nodectl/restarting
file replaced /var/lib/nodectl/undo/paths
