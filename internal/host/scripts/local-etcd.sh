. curl-local.sh

# local_etcd CA PAIR CALL CURL_OPTION...: makes a call with no parameters to the etcd on this host.
local_etcd() {
	etcd_ca=$1 etcd_pair=$2 etcd_call=$3
	shift 3
	curl_local -f --cacert "$etcd_ca" --cert "$etcd_pair.crt" --key "$etcd_pair.key" -d '{}' "$@" "https://127.0.0.1:2379/v3/$etcd_call"
}
