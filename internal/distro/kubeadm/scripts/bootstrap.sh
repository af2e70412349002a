# Lets a kubelet whose certificate has expired ask for a new one. Prints the time at which the old kubelet was gone.
. parts.sh
: "${cert_dir?}" "${bootstrap_path?}" "${token?}"
pem=$cert_dir/kubelet-client-current.pem
trap 'rm -f -- "$bootstrap_path"' EXIT

# The kubelet keeps its own server and CA. Only the login changes.
put "$bootstrap_path" 600 "$(TOKEN=$token awk '/^ *client-key(-data)?:/ { next }
	/^ *client-certificate(-data)?:/ { sub(/client-certificate.*/, "token: " ENVIRON["TOKEN"]) } 1' /etc/kubernetes/kubelet.conf)"
before=$(readlink -f -- "$pem") || :
put "$restart_note" 600 ''
stop_parts
start_kubelet
renewed() { [ -s "$pem" ] && [ "$(readlink -f -- "$pem")" != "$before" ]; }
await kubelet.service 120 renewed
echo "$stopped"
