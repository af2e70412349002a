# Starts the k0s scripts that change a host.
. journal.sh
. api.sh
: "${k0s?}" "${role?}" "${data?}" "${config_path?}" "${config?}" "${environment?}"
service=k0s$role.service

# wait_until_up: returns once a controller serves the API, or a worker has its credentials.
wait_until_up() {
	if [ "$role" = controller ]; then await "$service" 300 api_ready; else await "$service" 300 test -s "$data/kubelet.conf"; fi
}

configure() {
	[ -z "$config" ] || put "$config_path" 600 "$config"
	set_environment "$service" "$environment"
}

# restart_k0s: sets stopped to the time at which the old process was gone.
restart_k0s() {
	on_undo restart_k0s
	systemctl daemon-reload
	systemctl stop "$service"
	stopped=$(date +%s%N)
	systemctl reset-failed "$service" 2>/dev/null || :
	systemctl start "$service" || fail_with_log "$service" "k0s didn't start"
	wait_until_up
}
