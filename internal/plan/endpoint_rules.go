package plan

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// planEndpoint makes the local balancers and the virtual IP follow the controllers. It runs after installs and removals are planned.
// What is new is added before any host needs it. What is old goes at the end of the run, when no host uses it.
func (b *builder) planEndpoint() {
	during := b.wantedEndpoint()
	after := during
	during.Servers, after.Servers = b.apiServers()
	taken := b.Hosts.Where(func(h *Host) bool {
		return h.Facts.Known() && !h.blocked && (b.Reset || !h.InMaintenance() || h == b.first)
	})
	others := b.all.except(taken)
	moved := b.allHostsMove(others)
	for _, host := range taken {
		have, drift := host.Facts.Endpoint.Services, host.Facts.Endpoint.Drift
		if host.Reset || b.Reset {
			// A controller that is to leave may hold the virtual IP until then, and must tell the new ones so.
			if len(have.VirtualIPs) > 0 && host.isMember() && b.controllers.Any((*Host).Installs) {
				next := EndpointServices{Servers: union(have.Servers, during.Servers)}.keeping(have).on(host)
				host.setEndpoint(SetUpEndpoint, SetEndpoint{have, next, drift})
				have, drift = next, nil
			}
			if Has[Remove](host) || Has[Wipe](host) || host.Lost() {
				host.setEndpoint(CleanUpEndpoint, SetEndpoint{have, EndpointServices{}, drift})
			}
			continue
		}
		first, last := during.on(host), after.on(host)
		if host.isMember() {
			first = during.keeping(have).on(host)
		}
		if host.isMember() && !moved {
			last = after.keeping(have).on(host)
		}
		b.checkEndpointFits(host, first)
		host.setEndpoint(SetUpEndpoint, SetEndpoint{have, first, drift})
		host.setEndpoint(CleanUpEndpoint, SetEndpoint{From: first, To: last})
	}
	b.checkVirtualIPIsFree()
	b.checkEndpointOutsideRun(others, after.Servers)
}

// except returns the hosts that are not among some.
func (hs Hosts) except(some Hosts) Hosts {
	listed := map[*Host]bool{}
	for _, host := range some {
		listed[host] = true
	}
	return hs.Where(func(h *Host) bool { return !listed[h] })
}

// wantedEndpoint returns the services that the cluster needs, without their servers.
// Those that it has stay if the file names no endpoint, or names their address.
func (b *builder) wantedEndpoint() EndpointServices {
	endpoint := b.cluster.Endpoint()
	wanted := EndpointServices{Balancer: endpoint == config.LocalEndpoint, VirtualIPs: union([]string{b.cluster.VirtualIP()})}
	for _, host := range b.all.Where((*Host).isMember) {
		switch have := host.Facts.Endpoint.Services; {
		case endpoint == "" && have.Balancer && b.first != nil && !b.first.isMember():
			b.Refuse(HostSubject(host.Host), errors.New("it reaches the API through its local balancer, which the new controller wouldn't serve: set `localBalancer: true`"))
		case endpoint == "":
			wanted = wanted.keeping(have)
		case slices.Contains(have.VirtualIPs, addressOf(endpoint)):
			wanted = wanted.keeping(EndpointServices{VirtualIPs: []string{addressOf(endpoint)}})
		}
	}
	return wanted
}

// apiServers returns the API servers that the cluster has at some time during the run, and those that it has afterwards.
func (b *builder) apiServers() (during, after []string) {
	var told, noted []string
	silent := false
	for _, host := range b.all {
		if host.Facts.Known() {
			noted = union(noted, host.Facts.Endpoint.Services.Servers)
		}
		if !host.isController() {
			continue
		}
		server := host.apiServer()
		told = append(told, server)
		silent = silent || server == "" && !host.Reset && !Has[Remove](host)
		if host.RunsControlPlane() || host.Installs() {
			during = append(during, server)
		}
		if host.Installs() || host.RunsControlPlane() && !Has[Remove](host) {
			after = append(after, server)
		}
	}
	// A server that no host told of may be a controller that is off, or one that the file doesn't list.
	kept := filter(without(noted, told), func(server string) bool { return silent || b.hasUnlistedNodeAt(addressOf(server)) })
	return union(during, kept), union(after, kept)
}

func (b *builder) hasUnlistedNodeAt(address string) bool {
	return slices.ContainsFunc(b.snapshot.Nodes, func(node *corev1.Node) bool {
		return b.owners[node.Name] == nil && slices.ContainsFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Address == address })
	})
}

// allHostsMove reports whether every host, and the cluster's stored settings, will use the file's endpoint at the end of the run.
func (b *builder) allHostsMove(leftAlone Hosts) bool {
	stored := b.snapshot.Stored
	if b.Backup != nil || stored.Err != nil || len(stored.Settings) > 0 && !b.Hosts.Any(Has[Store]) {
		return false
	}
	return !b.Hosts.Any(Has[Rejoin]) && !leftAlone.Any(func(h *Host) bool { return !h.Reset && h.Reachable() })
}

// checkEndpointFits refuses services that can't work on the host.
func (b *builder) checkEndpointFits(host *Host, services EndpointServices) {
	facts := host.Facts.Endpoint
	if services.Balancer && facts.PortInUse {
		b.refuseHost(host, fmt.Errorf("another program listens on %s, which the local balancer needs: stop it, or set `endpoint` or `virtualIP`", config.LocalEndpoint))
	}
	if !services.None() && host.isController() && !host.isMember() && host.apiServer() == "" {
		b.refuseHost(host, errors.New("the address of its API server is not known: set `privateAddress`"))
		return
	}
	for _, address := range without(services.VirtualIPs, facts.Services.VirtualIPs) {
		if ip, _ := netip.ParseAddr(address); !facts.Network.Contains(ip) { // The loader has checked it.
			b.refuseHost(host, fmt.Errorf("virtualIP %s is not on its network, %s: all controllers must share one network with that address; if they can't, use `localBalancer`", address, facts.Network))
		}
	}
}

// checkVirtualIPIsFree refuses an address that some machine has, unless that can be one of the controllers.
func (b *builder) checkVirtualIPIsFree() {
	address, known := b.cluster.VirtualIP(), b.all.Where(func(h *Host) bool { return h.Facts.Known() })
	if address == "" || b.Reset || known.Any(func(h *Host) bool { return slices.Contains(h.Facts.Endpoint.Services.VirtualIPs, address) }) {
		return
	}
	if owners := known.Where(func(h *Host) bool { return slices.Contains(h.Facts.Addresses, address) }); len(owners) > 0 {
		b.refuseHost(owners[0], fmt.Errorf("virtualIP %s is one of its own addresses: choose a free address", address))
	} else if witnesses := known.Where(func(h *Host) bool { return h.Facts.Endpoint.VirtualIPAnswers }); len(witnesses) > 0 {
		b.refuseHost(witnesses[0], fmt.Errorf("another machine on its network has virtualIP %s: choose a free address", address))
	}
}

// checkEndpointOutsideRun refuses a change of controllers that would harm a host whose own services the run leaves alone.
func (b *builder) checkEndpointOutsideRun(leftAlone Hosts, servers []string) {
	joining, leaving := b.controllers.Where((*Host).Installs), b.controllers.Where(Has[Remove])
	for _, host := range leftAlone.Where((*Host).isMember) {
		have := host.Facts.Endpoint.Services
		isNew := func(h *Host) bool { return !slices.Contains(have.Servers, h.apiServer()) }
		switch {
		case len(have.VirtualIPs) > 0 && joining.Any(isNew):
			b.Refuse(HostSubject(host.Host), fmt.Errorf("the run leaves it alone, so it and %s could both hold the virtual IP: add controllers in a run that takes all of them", joining))
		case have.Balancer && len(leaving) > 0 && !slices.ContainsFunc(have.Servers, func(s string) bool { return slices.Contains(servers, s) }):
			b.Refuse(HostSubject(host.Host), errors.New("it would be cut off, because its local balancer knows none of the controllers that stay: apply the file to it first"))
		}
	}
}

func addressOf(server string) string {
	address, _, _ := net.SplitHostPort(server) // A malformed one matches nothing.
	return config.CanonicalAddress(address)
}
