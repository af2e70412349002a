# api_ready: succeeds if this controller's own API server is ready.
: "${data?}"
api_ready() {
	[ -s "$data/pki/admin.conf" ] || return 1
	curl -gfs --noproxy '*' -m 5 --cacert "$data/pki/ca.crt" --cert "$data/pki/admin.crt" --key "$data/pki/admin.key" \
		"$(sed -n 's/^ *server: //p' "$data/pki/admin.conf")/readyz"
}
