# Removes the journal, and then the note that would make the next run restart the host again.
. change.sh
rm -rf /var/lib/nodectl/undo /var/lib/nodectl/restarting
