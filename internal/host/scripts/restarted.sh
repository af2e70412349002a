# Removes the note that would make the next run restart the host again.
. change.sh
rm -f /var/lib/nodectl/restarting
