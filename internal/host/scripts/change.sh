# Starts every script that changes a host.
. lib.sh
: "${run_id?}"

# A step runs to its end even if nodectl is killed, and the next run waits for it.
trap '' HUP PIPE
umask 022
lost_lock() { fail "this run no longer holds the host's lock: run again"; }
[ -e /run/nodectl/owner ] || lost_lock
exec 9>>/run/nodectl/work
flock 9
read -r lock_owner _ </run/nodectl/owner || :
if [ "$lock_owner" != "$run_id" ] || flock -n -s /run/nodectl/lock true; then lost_lock; fi
# The generation changes with every step, and names the run that made it.
read -r generation </proc/sys/kernel/random/uuid || :
echo "$run_id $generation" >/run/nodectl/work
