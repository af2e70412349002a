# Calls etcd's HTTP API. It prints nothing on a controller that runs no etcd.
marker=$1 ca=$2 pair=$3 url=$4
shift 4
[ -e "$marker" ] || exit 0
curl -gfsS --noproxy '*' -m 5 --cacert "$ca" --cert "$pair.crt" --key "$pair.key" ${1:+-d "$1"} "$url"
