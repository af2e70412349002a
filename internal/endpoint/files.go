package endpoint

import (
	"embed"
	"net/netip"
	"strings"
	"text/template"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

//go:embed templates
var templates embed.FS

// clientPair is a certificate and key that the API server accepts. With it, the check needs no anonymous requests.
const clientPair = "/etc/kubernetes/pki/apiserver-kubelet-client"

// service is one of the two programs, with the text of nodectl's own files for it. They are empty if the host doesn't run it.
type service struct{ program, config, unit string }

func (s service) unitName() string   { return "nodectl-" + s.program + ".service" }
func (s service) unitPath() string   { return "/etc/systemd/system/" + s.unitName() }
func (s service) configPath() string { return "/etc/nodectl/" + s.program + ".conf" }

// values are what the templates use.
type values struct {
	plan.EndpointServices
	Listen, ClientPair string
	// Address and Device are those of the host's own API server, and Peers are the other controllers' addresses.
	Address, Device string
	Peers           []string
}

// render returns both services. device is the interface that has the controller's own address.
func render(wanted plan.EndpointServices, device string) []service {
	v := values{EndpointServices: wanted, Listen: config.LocalEndpoint, ClientPair: clientPair, Address: addressOf(wanted.Own).String(), Device: device}
	for _, server := range wanted.Servers {
		if server != wanted.Own {
			v.Peers = append(v.Peers, addressOf(server).String())
		}
	}
	return []service{v.service("haproxy", wanted.Balancer), v.service("keepalived", len(wanted.VirtualIPs) > 0)}
}

func (v values) service(program string, runs bool) service {
	if !runs {
		return service{program: program}
	}
	return service{program, v.fill(program + ".conf"), v.fill(program + ".service")}
}

func (v values) fill(name string) string {
	functions := template.FuncMap{"name": strings.NewReplacer("[", "", "]", "", ":", "-").Replace, "routerID": routerID}
	var text strings.Builder
	if err := template.Must(template.New(name).Funcs(functions).ParseFS(templates, "templates/"+name)).Execute(&text, v); err != nil {
		panic(err)
	}
	return text.String()
}

// routerID returns a VRRP router ID, from 1 to 255. Peers send only to each other, so clusters on one network may share one.
func routerID(virtualIP string) int {
	address, _ := netip.ParseAddr(virtualIP) // The loader has checked it.
	return int(address.As16()[15])%255 + 1
}

func addressOf(server string) netip.Addr {
	parsed, _ := netip.ParseAddrPort(server) // A malformed one is on no interface, and the program's own check refuses it.
	return parsed.Addr()
}
