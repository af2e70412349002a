package kubeadm

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"github.com/nodectl/nodectl/internal/host"
)

const (
	kubeletKubeconfig = "/etc/kubernetes/kubelet.conf"
	adminKubeconfig   = "/etc/kubernetes/admin.conf"
)

// sameEndpoint compares two endpoints. kubeadm's may have no port.
func sameEndpoint(a, b string) bool {
	x, y := url.URL{Host: a}, url.URL{Host: b}
	return plainName(x.Hostname()) == plainName(y.Hostname()) && cmp.Or(x.Port(), "6443") == cmp.Or(y.Port(), "6443")
}

func withServer(kubeconfig, endpoint string) string {
	return strings.ReplaceAll(kubeconfig, "server: "+host.ServerOf(kubeconfig).String(), "server: https://"+endpoint)
}

// endpointName returns the name or address in the file's endpoint, or nothing.
func (k *kubeadm) endpointName() string {
	name, _, _ := net.SplitHostPort(k.Cluster.Kubeadm.Endpoint) // The loader has checked it.
	return plainName(name)
}

// compareEndpoint finds the kubeconfigs that lead elsewhere. A controller's kubelet may use that controller's own API.
// It gets that one when it must change, because the endpoint may lead to a controller whose certificate lacks the new name.
func (r *reconfiguration) compareEndpoint() {
	endpoint, own := r.Cluster.Kubeadm.Endpoint, r.ownAPI()
	if endpoint == "" {
		return
	}
	point := func(kubeconfig, section, to string) {
		if server := host.ServerOf(r.Report[section]).Host; server != "" && !sameEndpoint(server, endpoint) && !sameEndpoint(server, to) {
			r.differs("the server in "+kubeconfig, server, to)
			r.servers += kubeconfig + " https://" + to + "\n"
		}
	}
	point(kubeletKubeconfig, "upstream", cmp.Or(own, endpoint))
	point(adminKubeconfig, "kubeadm-admin", endpoint)
	point("/etc/kubernetes/super-admin.conf", "super-admin", endpoint)
}

// ownAPI returns the address and port of the host's own API server, or nothing.
func (k *kubeadm) ownAPI() string {
	pod := parsePod(k.Report["apiserver"])
	if pod == nil {
		return ""
	}
	flags := flagsOf(pod)
	return cmp.Or(pod.Annotations["kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"],
		net.JoinHostPort(flags.Value("--advertise-address"), cmp.Or(flags.Value("--secure-port"), "6443")))
}
