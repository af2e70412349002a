package loader

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// endpoint is the place that a transport connects to.
type endpoint struct {
	address string
	port    int
	// The rest tell apart equal private addresses that are reached by different routes.
	bastions, configPath, proxyJump, proxyCommand string
}

func endpointOf(t config.Transport) endpoint {
	switch {
	case t.SSH != nil:
		port, _ := strconv.Atoi(t.SSH.Options["Port"])
		e := endpoint{address: strings.ToLower(t.SSH.Address), port: cmp.Or(t.SSH.Port, port, 22), proxyJump: t.SSH.Options["ProxyJump"]}
		for hop := t.SSH.Bastion; hop != nil; hop = hop.Bastion {
			e.bastions += hop.Address + " " + strconv.Itoa(cmp.Or(hop.Port, 22)) + " "
		}
		return e
	case t.OpenSSH != nil:
		o := t.OpenSSH
		return endpoint{strings.ToLower(o.Address), cmp.Or(o.Port, 22), "", o.ConfigPath, o.Options["ProxyJump"], o.Options["ProxyCommand"]}
	case t.Localhost:
		return endpoint{address: "localhost"}
	}
	return endpoint{}
}

// nameHosts gives each host a unique name, and refuses a host that is listed twice.
func (d *decoder) nameHosts(hosts []*config.Host) {
	endpoints := make([]endpoint, len(hosts))
	sharing := make(map[string]int, len(hosts))
	for i, h := range hosts {
		endpoints[i] = endpointOf(h.Transport)
		sharing[endpoints[i].address]++
	}
	byName := make(map[string]*config.Host, len(hosts))
	byEndpoint := make(map[endpoint]*config.Host, len(hosts))
	for i, h := range hosts {
		e := endpoints[i]
		h.Name = cmp.Or(h.Hostname, h.Address(), e.address)
		if h.Hostname == "" && sharing[e.address] > 1 && e.port != 0 {
			h.Name = net.JoinHostPort(h.Name, strconv.Itoa(e.port))
		}
		name := strings.ToLower(h.Name)
		switch {
		case h.Hostname == "" && e.address == "":
		case e.address != "" && byEndpoint[e] != nil:
			d.errorf(h.Pos, "host %s has the address of the host on line %d; list a machine once", h.Name, byEndpoint[e].Pos.Line)
		case byName[name] != nil:
			d.errorf(h.Pos, "host %s has the name of the host on line %d; remove one, or give each its own hostname", h.Name, byName[name].Pos.Line)
		default:
			byName[name], byEndpoint[e] = h, h
		}
	}
}
