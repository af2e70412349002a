# Calls etcd's HTTP API. It prints nothing on a controller that runs no etcd.
: "${marker?}" "${ca?}" "${pair?}" "${url?}" "${body?}"
[ -e "$marker" ] || exit 0
curl -gfsS --noproxy '*' -m 5 --cacert "$ca" --cert "$pair.crt" --key "$pair.key" ${body:+-d "$body"} "$url"
