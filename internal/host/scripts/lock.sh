# Holds the host's lock until stdin closes, which also happens when nodectl dies.
# observed is the generation that the plan was made from. retake is set if this run held the lock before.
: "${holder?}" "${run_id?}" "${observed?}" "${retake?}"
umask 077
mkdir -p /run/nodectl
exec 8>>/run/nodectl/lock 9>>/run/nodectl/work
# sshd can take minutes to notice that a connection is gone, so end this run's own earlier session.
if [ -n "$retake" ] && ! flock -n 8 && read -r owner pid </run/nodectl/owner && [ "$owner" = "$run_id" ]; then
	kill "$pid" || :
fi
if ! flock -w 1 8; then
	echo "another run is changing this host: $(cat /run/nodectl/lock)" >&2
	exit 1
fi
printf '%s\n' "$holder" >/run/nodectl/lock
echo "$run_id $$" >/run/nodectl/owner

unchanged() {
	case $(cat /run/nodectl/work) in
	"$run_id "*) flock -w 900 9 ;; # This run's last step may still be running.
	"$observed") flock -n 9 ;;
	'') [ -n "$retake" ] && flock -n 9 ;; # The host has rebooted.
	*) false ;;
	esac
}
if ! unchanged; then
	echo "another run changed this host after the plan was made: run again" >&2
	exit 1
fi
exec 9>&-
# The regular write ends the session, and so frees the lock, if nodectl's machine disappears.
while echo locked && ! (exec timeout 30 cat >/dev/null 8>&-); do :; done
