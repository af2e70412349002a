# Puts back what the last restart replaced, and restarts k0s with that.
. k0s.sh
undo_and_tell
