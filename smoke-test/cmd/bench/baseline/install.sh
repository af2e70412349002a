# Installs a cluster: prepares all hosts at once if they are bare, then joins the controllers in turn and the workers at once.
. lib.sh
: "${bare?}" "${cni_plugins?}" "${endpoint?}"

prepare() {
	on "$1" "export DEBIAN_FRONTEND=noninteractive
sysctl -qw net.ipv4.ip_forward=1
apt-get update -qq
apt-get install -qq --no-install-recommends -o Dpkg::Options::=--force-confold containerd iptables conntrack >/dev/null
mkdir -p /opt/cni/bin
curl -fsS $cni_plugins | tar -xz -C /opt/cni/bin
$(fetch kubeadm kubelet kubectl)
systemctl daemon-reload
systemctl enable --now kubelet"
}
if [ -n "$bare" ]; then
	at_once "$controllers $workers" prepare
	phase prepare
fi

key=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
on "$first" "kubeadm init --kubernetes-version $version --control-plane-endpoint $endpoint --upload-certs --certificate-key $key | tee init.log"
join=$(ssh -n "root@$first" "grep -m 1 -A 1 'kubeadm join' init.log" | tr -d '\\\n')
phase init

for host in $others; do
	on "$host" "$join --control-plane --certificate-key $key"
	phase "join a controller"
done

join_worker() { on "$1" "$join"; }
at_once "$workers" join_worker
phase "join workers"
