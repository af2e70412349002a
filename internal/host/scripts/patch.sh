# Runs the user's command as root. It goes on if the connection is lost, and the next run waits for it.
. change.sh
. hook.sh
