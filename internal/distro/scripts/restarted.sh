# Drops the note that would have the next run restart the host again.
rm -f /var/lib/nodectl/restarting
