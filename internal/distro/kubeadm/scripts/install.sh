# Runs kubeadm init or join, and prints the time at which it began.
. change.sh
: "${bin?}" "${verb?}" "${config?}" "${discovery?}" "${digest?}" "${server?}" "${local_server?}" "${ignored_check?}"
PATH=$bin:$PATH
trap 'rm -f /run/nodectl/kubeadm.yaml /run/nodectl/discovery.yaml /etc/kubernetes/bootstrap-kubelet.conf' EXIT

# kubeadm takes minutes to give up on a server that is out of reach, and then blames something else.
answers() { curl -gks -m 5 -o /dev/null "$1/livez"; }
[ -z "${https_proxy:-}${HTTPS_PROXY:-}" ] || server= # curl may not use the proxy as kubeadm does.
tries=5
until [ -z "$server" ] || answers "$server"; do
	[ $? != 6 ] || fail "the name in $server doesn't resolve on this host: fix its DNS, or spec.kubeadm.endpoint"
	[ "$verb" = join ] || break
	[ $((tries -= 1)) -gt 0 ] || fail "this host can't reach the API at $server: check the routes, firewalls and load balancer between them"
	sleep 1
done

edit "$@"
put /run/nodectl/kubeadm.yaml 600 "$config"
put /run/nodectl/discovery.yaml 600 "$discovery"
began=$(date +%s%N)

# These checks change nothing, so a failure here leaves nothing to wipe.
if [ "$verb" = init ]; then quietly kubeadm init phase preflight --config /run/nodectl/kubeadm.yaml ${ignored_check:+--ignore-preflight-errors "$ignored_check"}; fi
# The note is in a place that any kubeadm reset clears, also one that is run by hand.
put /var/lib/kubelet/nodectl-unfinished 600 "$verb"
set -- ${ignored_check:+--ignore-preflight-errors "$ignored_check"}
if [ "$verb" = init ]; then set -- "$@" --skip-token-print; fi
# From 1.33, a controller's kubelet asks its own API server for its certificate. By the time that server is up,
# the kubelet waits many seconds between its tries. A restart makes it ask at once, and leaves its pods running.
hurry_kubelet() {
	until answers "$local_server"; do
		[ -e /run/nodectl/kubeadm.yaml ] || return 0
		sleep 0.3
	done
	[ -e /var/lib/kubelet/pki/kubelet-client-current.pem ] || systemctl try-restart kubelet.service
}
if [ "$verb" = join ] && [ -n "$digest" ]; then hurry_kubelet </dev/null >/dev/null 2>&1 9>&- & fi
if ! why=$(quietly kubeadm "$verb" --config /run/nodectl/kubeadm.yaml "$@" 2>&1); then
	if [ "$verb" = init ] && [ -n "$server" ] && answers "$local_server" && ! answers "$server"; then
		fail "the API runs on this host, but $server doesn't lead to it: set up the load balancer, or correct spec.kubeadm.endpoint"
	fi
	printf '%s\n' "$why" >&2
	if [ -e /var/lib/kubelet/config.yaml ]; then fail_with_log kubelet.service "kubeadm $verb didn't finish"; fi
	[ -e /etc/kubernetes/pki/ca.crt ] || rm /var/lib/kubelet/nodectl-unfinished
	exit 1
fi
[ -z "$digest" ] || put /etc/kubernetes/pki/nodectl-config.sha256 600 "$digest"
rm /var/lib/kubelet/nodectl-unfinished
echo "$began"
