# Installs and starts the service, and prints the time at which it began.
. k0s.sh
: "${verb?}" "${token_path?}" "${token?}" "${exec_start?}" "${written?}" "${fields?}" "${back_up_config?}"
trap 'rm -f -- "$token_path"' EXIT
activate "$k0s"
[ -z "$back_up_config" ] || back_up "$config_path"
configure
[ -z "$written" ] || put /var/lib/nodectl/flags 644 "$written"
[ -z "$fields" ] || [ "$role" = worker ] || put /var/lib/nodectl/installed-settings 644 "$fields"
put "$data/nodectl-unfinished" 600 "$verb"
[ -z "$token" ] || put "$token_path" 600 "$token"

unit_file=/etc/systemd/system/$service
if [ -e "$unit_file" ]; then systemctl stop "$service"; set -- --force "$@"; fi
quietly "$k0s" install "$role" "$@"
# k0s doesn't escape its arguments for systemd, so correct the line if one has a quote, $ or %.
if [ -n "$exec_start" ]; then
	put "$unit_file" 644 "$(EXEC_START=$exec_start awk '/^ExecStart=/ { $0 = ENVIRON["EXEC_START"] } 1' "$unit_file")
"
	systemctl daemon-reload
fi
began=$(date +%s%N)
systemctl start "$service" || fail_with_log "$service" "k0s didn't start"
wait_until_up
rm -- "$data/nodectl-unfinished"
echo "$began"
