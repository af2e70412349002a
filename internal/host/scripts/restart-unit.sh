# Restarts a service with the settings that it has. Prints the time at which the old one was gone.
. change.sh
: "${unit?}"
systemctl stop "$unit"
stopped=$(date +%s%N)
systemctl start "$unit" || fail_with_log "$unit" "$unit didn't start"
echo "$stopped"
