package distro

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

var (
	advertisedEndpoint = regexp.MustCompile(`advertise-address\.endpoint: ['"]?([^'"\s]+)`)
	kubeconfigServer   = regexp.MustCompile(`(?m)^\s*server: (\S+)`)
)

// API is the way to the API server on a controller.
type API struct {
	// Kubeconfig holds the cluster's admin credentials.
	Kubeconfig []byte
	// Local is the server's host:port as the controller itself sees it.
	Local string
	// Direct is its host:port from outside.
	Direct string
	// Public is the URL for users: the cluster's endpoint if it has one, else this controller.
	Public string
}

// API returns false for a host that has no admin credentials.
func (m *Machine) API() (API, bool) {
	r := m.report
	kubeconfig := cmp.Or(r[m.Facts.Distro+"-admin"], r["other-admin"], r["kubeadm-admin"])
	server := serverOf(kubeconfig)
	if server.Host == "" {
		return API{}, false
	}
	api := API{Kubeconfig: []byte(kubeconfig), Public: server.String()}
	api.Local = cmp.Or(capture(advertisedEndpoint, r["apiserver"]), net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443")))
	local, port, _ := net.SplitHostPort(api.Local)
	api.Direct = net.JoinHostPort(cmp.Or(m.Address(), local), port)

	// Only a certificate that nodectl or k0s made is sure to hold the address that SSH uses.
	ownServer := server.Host == api.Local && (isLoopback(local) || r.has("kubeadm-digest") && m.fleet.cluster.Kubeadm != nil && m.fleet.cluster.Kubeadm.Endpoint == "")
	if external := text(parseDocument(r["k0s-config"]), "spec", "api", "externalAddress"); external != "" {
		api.Public = "https://" + withPort(external, port)
	} else if ownServer {
		api.Public = "https://" + api.Direct
	}
	return api, true
}

func withPort(address, port string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(address, port)
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// serverOf finds the server in a kubeconfig that a distribution wrote. It is never nil.
func serverOf(kubeconfig string) *url.URL {
	server, err := url.Parse(capture(kubeconfigServer, kubeconfig))
	if err != nil {
		return &url.URL{}
	}
	return server
}

// subjectNames are the addresses by which the controllers are known, for their certificates.
func subjectNames(controllers []*Machine) []string {
	var names []string
	for _, controller := range controllers {
		names = append(names, strings.ToLower(controller.Address()), controller.privateAddress())
	}
	return names
}
