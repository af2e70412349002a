# Wipes what k0s put on the host. The program stays.
. k0s.sh
if [ -e "/etc/systemd/system/$service" ]; then systemctl stop "$service"; fi
quietly "$k0s" reset --data-dir "$data" "$@"
rm -rf -- "/etc/systemd/system/$service.d"
forget_service
rm -f -- "$config_path"
systemctl daemon-reload
