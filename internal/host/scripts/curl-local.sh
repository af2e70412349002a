# curl_local ARGUMENT...: runs curl without a proxy. If nothing listens at 127.0.0.1:2379, it tries ::1,
# which is where etcd listens on a host whose primary address is IPv6. If nothing listens there either, the first error counts.
curl_local() {
	curl_once "$@"
	if [ "$curl_code" = 7 ]; then
		curl_refusal=$curl_error
		curl_once --connect-to '127.0.0.1:2379:[::1]:2379' "$@"
		[ "$curl_code" != 7 ] || curl_error=$curl_refusal
	fi
	[ -z "$curl_error" ] || printf '%s\n' "$curl_error" >&2
	return "$curl_code"
}

curl_once() {
	curl_code=0
	{ curl_error=$(curl -gsS --noproxy '*' "$@" 2>&1 >&3) || curl_code=$?; } 3>&1
}
