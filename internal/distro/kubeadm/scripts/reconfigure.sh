# Functions that give a host the file's certificate names and endpoint, during a restart.
: "${certificates?}" "${certificate_config?}" "${servers?}" "${endpoint?}" "${scratch?}"

# make_certificates: has kubeadm make them in a scratch directory, because renewing one keeps its old names.
make_certificates() {
	[ -n "$certificates" ] || return 0
	mkdir -p "$scratch/pki/etcd"
	for path in ca.crt ca.key etcd/ca.crt etcd/ca.key; do
		[ ! -e /etc/kubernetes/pki/$path ] || cp /etc/kubernetes/pki/$path "$scratch/pki/$path"
	done
	put "$scratch/certificates.yaml" 600 "$certificate_config"
	for certificate in $certificates; do
		quietly kubeadm init phase certs "$(echo "$certificate" | tr / -)" --config "$scratch/certificates.yaml"
		[ -e "$scratch/pki/$certificate.crt" ] || fail "kubeadm can't make $certificate.crt without the CA's key: put a certificate with the new names on the host"
		for path in "$certificate.key" "$certificate.crt"; do
			put "/etc/kubernetes/pki/$path" 600 "$(cat "$scratch/pki/$path")
"
		done
	done
}

# set_servers: gives kubeconfigs their new server, once that is known to lead to an API.
set_servers() {
	[ -n "$servers" ] || return 0
	# A controller's certificate gets the endpoint's name in this very restart.
	if [ -e /etc/kubernetes/manifests/kube-apiserver.yaml ]; then trust=-k; else trust=--cacert\ /etc/kubernetes/pki/ca.crt; fi
	tries=5
	# shellcheck disable=SC2086 # trust may be two words.
	until [ -n "${https_proxy:-}${HTTPS_PROXY:-}" ] || why=$(curl -gsS $trust -m 5 -o /dev/null "https://$endpoint/livez" 2>&1); do
		[ $((tries -= 1)) -gt 0 ] || fail "this host can't reach the API at $endpoint: set up the load balancer, or correct spec.kubeadm.endpoint ($why)"
		sleep 1
	done
	while read -r path server; do
		[ -z "$path" ] || put "$path" 600 "$(sed "s|^\( *server: \).*|\1$server|" "$path")
"
	done <<-END
		$servers
	END
}
