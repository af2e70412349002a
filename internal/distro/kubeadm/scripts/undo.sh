# Puts back what the last restart replaced, and restarts the host with that.
. parts.sh
undo_and_tell
