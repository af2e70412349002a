# Calls etcd's HTTP API. Its peer port offers HTTP/2, but answers only HTTP/1.1.
. curl-local.sh
: "${ca?}" "${pair?}" "${url?}" "${body?}"
curl_local -f --http1.1 -m 5 --cacert "$ca" --cert "$pair.crt" --key "$pair.key" ${body:+-d "$body"} "$url"
