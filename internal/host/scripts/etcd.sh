# Calls etcd's HTTP API. Its peer port offers HTTP/2, but answers only HTTP/1.1.
: "${ca?}" "${pair?}" "${url?}" "${body?}"
curl -gfsS --http1.1 --noproxy '*' -m 5 --cacert "$ca" --cert "$pair.crt" --key "$pair.key" ${body:+-d "$body"} "$url"
