# Calls etcd's HTTP API.
: "${ca?}" "${pair?}" "${url?}" "${body?}"
curl -gfsS --noproxy '*' -m 5 --cacert "$ca" --cert "$pair.crt" --key "$pair.key" ${body:+-d "$body"} "$url"
