# Holds the host's lock until stdin closes, which it also does when nodectl dies.
holder=$1 observed=$2
umask 077
mkdir -p /run/nodectl
exec 8>>/run/nodectl/lock 9>>/run/nodectl/work
if ! flock -w 1 8; then
	echo "another run is changing this host: $(cat /run/nodectl/lock)" >&2
	exit 1
fi
printf '%s\n' "$holder" >/run/nodectl/lock
if ! flock -n 9 || [ "$(cat /run/nodectl/work)" != "$observed" ]; then
	echo "another run changed this host after the plan was made: run again" >&2
	exit 1
fi
exec 9>&-
# Writing now and then ends the session, and the lock, if nodectl's machine vanishes without a word.
while echo locked && ! timeout 30 cat >/dev/null; do :; done
