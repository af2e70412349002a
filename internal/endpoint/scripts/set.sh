# Sets up the local balancer and the virtual IP. A service with no config is removed. The packages stay.
. change.sh
: "${note?}" "${haproxy_config?}" "${haproxy_unit?}" "${keepalived_config?}" "${keepalived_unit?}"
: "${own_api?}" "${virtual_apis?}" "${dropped_ips?}" "${endpoint_name?}"
PATH=$PATH:/usr/local/sbin:/usr/sbin

# install_program NAME: installs a package, and keeps the package's own service as it was: not started and not enabled.
install_program() {
	if command -v "$1" >/dev/null; then return 0; fi
	enabled=$(systemctl is-enabled "$1.service" 2>/dev/null) || :
	# With this variable, systemctl ignores the package's requests to start and stop services.
	why=$(export SYSTEMD_OFFLINE=1; packages "$1" 2>&1) || failed=yes
	[ "$enabled" = enabled ] || systemctl -q disable "$1.service" >/dev/null 2>&1 || :
	[ -z "${failed:-}" ] || fail "$why"
}

# check_config PROGRAM TEXT OPTION...: has the program check a config before anything changes.
check_config() {
	[ -n "$2" ] || return 0
	program=$1
	install_program "$program"
	put /run/nodectl/endpoint.conf 644 "$2"
	shift 2
	quietly "$program" "$@" -f /run/nodectl/endpoint.conf
	rm /run/nodectl/endpoint.conf
}

# set_service PROGRAM CONFIG UNIT READY...: a reload keeps the balancer's port open and the virtual IP in place.
set_service() {
	service=nodectl-$1.service config_path=/etc/nodectl/$1.conf
	unit_path=/etc/systemd/system/$service
	if [ -z "$2" ]; then remove_service; return; fi
	verb=reload-or-restart
	put "$config_path" 644 "$2"
	if ! printf %s "$3" | cmp -s - "$unit_path"; then
		put "$unit_path" 644 "$3"
		verb=restart
	fi
	quietly systemctl enable "$service"
	systemctl $verb "$service" || fail_with_log "$service" "$service didn't start"
	shift 3
	await "$service" 20 "$@"
}

remove_service() {
	[ -e "$unit_path" ] || [ -e "$config_path" ] || return 0
	systemctl stop "$service" || ! systemctl -q is-active "$service"
	rm -f "/etc/systemd/system/multi-user.target.wants/$service" "$unit_path" "$config_path"
	systemctl daemon-reload
}

for address in $dropped_ips; do
	if getent ahosts "$endpoint_name" | cut -d ' ' -f 1 | grep -qxF "$address"; then
		fail "the endpoint, $endpoint_name, still leads to the virtual IP $address: put virtualIP back, or change that name's address"
	fi
done
check_config haproxy "$haproxy_config" -c
check_config keepalived "$keepalived_config" --config-test

# The note comes first, so that a failure below shows as drift.
[ -z "$note" ] || put /etc/nodectl/endpoint.json 644 "$note"
set_service haproxy "$haproxy_config" "$haproxy_unit" true
set_service keepalived "$keepalived_config" "$keepalived_unit" test -s /run/nodectl-keepalived/vrrp.pid
if [ -z "$note" ]; then
	rm -f /etc/nodectl/endpoint.json
	rmdir /etc/nodectl 2>/dev/null || :
fi

# The controllers need a few seconds to choose the holder, and later steps need the address.
if [ -n "$virtual_apis" ] && curl -gfsk --noproxy '*' -m 2 -o /dev/null "https://$own_api/readyz"; then
	for api in $virtual_apis; do
		deadline=$(($(date +%s) + 30))
		until curl -gsk --noproxy '*' -m 1 -o /dev/null "https://$api/livez"; do
			[ "$(date +%s)" -lt $deadline ] || fail_with_log nodectl-keepalived.service "the API doesn't answer at $api: check that it listens on all addresses"
			sleep 0.2
		done
	done
fi
