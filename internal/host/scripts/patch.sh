# Runs the user's command as root. It goes on if the connection is lost, and the next run waits for it.
. change.sh
trap - PIPE # The command's own pipes must work as usual. Its output goes to a file.
. hook.sh
