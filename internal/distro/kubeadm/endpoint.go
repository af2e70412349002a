package kubeadm

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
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

// apiServer returns the address and port of a controller's API server, as it is or as it will be installed.
// The address is empty where the host's own is yet to be chosen.
func (k *kubeadm) apiServer() string {
	if k.Facts.State == plan.Member || !k.Role.IsController() {
		return k.ownAPI()
	}
	docs := k.Cluster.Kubeadm.Config
	local, _ := document.Get(ofKind(docs, initConfiguration), "localAPIEndpoint").(config.Document)
	if k.expectedKind() == joinConfiguration {
		local, _ = document.Get(ofKind(docs, joinConfiguration), "controlPlane", "localAPIEndpoint").(config.Document)
	}
	address := document.Text(local, "advertiseAddress")
	if net.ParseIP(address).IsUnspecified() {
		address = ""
	}
	return net.JoinHostPort(address, strconv.Itoa(document.Number(local, 6443, "bindPort")))
}

// fromOutside gives users this controller in place of a local balancer, which serves only its own host.
// The certificate of a controller that joined later may lack the address that SSH uses.
func (k *kubeadm) fromOutside(api distro.API) distro.API {
	if api.Public != "https://"+config.LocalEndpoint {
		return api
	}
	api.Public = "https://" + api.Direct
	address, _, _ := net.SplitHostPort(api.Direct) // It was made from these parts.
	if certificate, _, err := namesIn(k.Report[certificateSections+" pki/apiserver.crt"]); err != nil || certificate.VerifyHostname(address) != nil {
		api.ServerName = "kubernetes"
	}
	return api
}

// keepEndpoint refuses to move a cluster away from its endpoint only because the file doesn't name it.
func (s *storage) keepEndpoint() {
	have := document.Text(s.document(clusterConfiguration), "controlPlaneEndpoint")
	if s.cluster.Kubeadm.EndpointImplied && have != "" && have != config.LocalEndpoint {
		s.Refused = append(s.Refused, fmt.Errorf("the cluster's endpoint is %s, and the file names none: set `endpoint` to keep it, or `localBalancer: true` to move away from it", have))
	}
}
