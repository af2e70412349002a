package distro

import (
	"cmp"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"github.com/nodectl/nodectl/internal/host"
)

var advertisedEndpoint = regexp.MustCompile(`advertise-address\.endpoint: ['"]?([^'"\s]+)`)

// API tells how to reach the API server on a controller.
type API struct {
	// Kubeconfig holds the cluster's admin credentials.
	Kubeconfig []byte
	// Local is the server's host:port as the controller itself sees it.
	Local string
	// Direct is its host:port from outside.
	Direct string
	// Public is the URL for users: the cluster's endpoint if it has one, else this controller.
	Public string
	// ServerName is the name to check in the certificate at Public, if that lacks the address.
	ServerName string
}

// APIOf reads the API's addresses from a controller's admin kubeconfig. It returns false if that names no server.
func APIOf(s *host.Snapshot, kubeconfig string) (API, bool) {
	server := host.ServerOf(kubeconfig)
	if server.Host == "" {
		return API{}, false
	}
	api := API{Kubeconfig: []byte(kubeconfig), Public: server.String()}
	api.Local = cmp.Or(host.Capture(advertisedEndpoint, s.Report["apiserver"]), net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443")))
	local, port, _ := net.SplitHostPort(api.Local)
	api.Direct = net.JoinHostPort(cmp.Or(s.Address(), local), port)
	if server.Host == api.Local && isLoopback(local) {
		api.Public = "https://" + api.Direct
	}
	return api, true
}

func isLoopback(name string) bool {
	address, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && address.IsLoopback()
}

// SubjectNames returns the controllers' addresses, for their certificates.
func (b Base) SubjectNames() []string {
	var names []string
	for _, controller := range b.Controllers() {
		names = append(names, strings.ToLower(controller.Address()), controller.ClusterAddress())
	}
	return names
}
