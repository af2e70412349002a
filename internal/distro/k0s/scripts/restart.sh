# Restarts k0s with its new program, config and flags. Prints the time at which the old one was gone.
. k0s.sh
: "${upgrades?}"
put /var/lib/nodectl/restarting 600 ''
edit "$@"
configure
[ -z "$upgrades" ] || activate "$k0s"
systemctl daemon-reload
systemctl stop "$service"
stopped=$(date +%s%N)
systemctl start "$service" || fail_with_log "$service" "k0s didn't start"
wait_until_up
echo "$stopped"
