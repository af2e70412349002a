# Has kubeadm validate the config, because init and join only warn about a field that they don't know.
. change.sh
: "${bin?}" "${config?}"
kubeadm=$bin/kubeadm
if [ -e "$kubeadm.staged" ]; then kubeadm=$kubeadm.staged; fi
trap 'rm -f /run/nodectl/kubeadm.yaml /run/nodectl/discovery.yaml' EXIT
put /run/nodectl/kubeadm.yaml 600 "$config"
put /run/nodectl/discovery.yaml 600 ''
output=$("$kubeadm" config validate --allow-experimental-api --config /run/nodectl/kubeadm.yaml 2>&1) ||
	fail "kubeadm refuses spec.kubeadm.config: $(printf '%s\n' "$output" | grep -v -e '^W[0-9]' -e 'stack trace')"
