# Restarts k0s, which makes a controller's certificates again. Prints the time at which the old one was gone.
. k0s.sh
: "${kubelet?}" "${token?}" "${no_wait?}"
trap 'rm -f -- "$data/kubelet-bootstrap.conf"' EXIT
put "$restart_note" 600 ''
# Without this file, k0s bootstraps the kubelet: a controller as admin, and a worker with the kubeconfig that a join token holds.
[ -z "$kubelet" ] || rm -f -- "$data/kubelet.conf"
[ -z "$token" ] || put "$data/kubelet-bootstrap.conf" 600 "$(printf %s "$token" | base64 -d | gzip -d)"

renewed() { [ -n "$(find "$data/pki/admin.conf" -newer "$restart_note")" ]; }
if [ -n "$no_wait" ]; then
	# If the other controllers have a quorum, this one is back before the next one stops. If not, it can't come back yet.
	wait_until_up() {
		await "$service" 120 renewed
		deadline=$(($(date +%s) + 20))
		until api_ready >/dev/null || [ "$(date +%s)" -ge $deadline ]; do sleep 0.2; done
	}
fi
restart_k0s
echo "$stopped"
