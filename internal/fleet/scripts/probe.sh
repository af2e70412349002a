# The probe's part for any kubelet, and for the distributions that nodectl doesn't install.
. report.sh

# Beside another distribution's service, a kubelet unit matters only if it is in use.
if ! wanted has-unit || [ -e /etc/kubernetes/kubelet.conf ]; then unit kubelet.service; fi
for path in /etc/kubernetes/kubelet.conf /var/lib/kubelet/kubeconfig /var/lib/etcd/member \
	/var/lib/rancher/k3s/agent /var/lib/rancher/rke2/agent /var/snap/microk8s/current; do
	mark cluster $path
done
if wanted admin; then
	file other-admin /etc/kubernetes/admin.conf
	file other-admin /etc/rancher/k3s/k3s.yaml
	file other-admin /etc/rancher/rke2/rke2.yaml
fi
