package plan

import (
	"cmp"
	"net/netip"
	"slices"
)

// EndpointServices says how nodectl's own services on one host lead to the API. The zero value is a host with none.
type EndpointServices struct {
	// Balancer is set if the host has a local balancer.
	Balancer bool `json:"balancer,omitempty"`
	// VirtualIPs are the addresses that the controller may hold. There are two only while the endpoint changes.
	VirtualIPs []string `json:"virtualIPs,omitempty"`
	// Servers are the controllers' API servers, as sorted address:port.
	Servers []string `json:"servers,omitempty"`
	// Own is the host's own API server. It is set only with VirtualIPs.
	Own string `json:"own,omitempty"`
}

// None reports whether the host runs neither service.
func (s EndpointServices) None() bool { return !s.Balancer && len(s.VirtualIPs) == 0 }

// EndpointFacts is what a host reported about the ways to the API.
type EndpointFacts struct {
	// Services are what nodectl last set up on the host.
	Services EndpointServices
	// Drift is how the services' files and units differ from that.
	Drift []Setting
	// API is the address:port of the controller's API server, as it is or as it will be installed. Network is its subnet.
	// A distribution leaves the address out where it is the host's own.
	API     string
	Network netip.Prefix
	// PortInUse is set if another program listens on the local balancer's port.
	PortInUse bool
	// VirtualIPAnswers is set if some machine has the file's virtual IP. Only a controller that doesn't know that address yet asks.
	VirtualIPAnswers bool
}

// SetEndpoint sets up, changes or removes the host's local balancer and virtual IP. Kubernetes doesn't restart.
type SetEndpoint struct {
	From, To EndpointServices
	drift    []Setting
}

func (s SetEndpoint) spec(h *Host) Spec {
	// The removal of a host has asked already.
	spec := Spec{Kind: "endpoint", Lines: s.lines(h), Unasked: true, Light: true, Essential: h.isMember() || h.isController()}
	if len(s.DroppedIPs()) > 0 || s.From.Balancer && !s.To.Balancer {
		if spec.Light = false; !Has[Remove](h) && !Has[Wipe](h) {
			spec.Lines[0].Consent = "takes an old endpoint away from %s"
		}
	}
	return spec
}

// DroppedIPs returns the virtual IPs that the host gives up.
func (s SetEndpoint) DroppedIPs() []string { return without(s.From.VirtualIPs, s.To.VirtualIPs) }

func (s SetEndpoint) lines(h *Host) (lines []Line) {
	each := func(op Op, format string, values []string) {
		for _, value := range values {
			lines = append(lines, line(op, format, value))
		}
	}
	switch {
	case s.To.Balancer && !s.From.Balancer:
		lines = append(lines, line(Add, "local balancer (haproxy) for %s", Count(len(s.To.Servers), "controller")))
	case s.From.Balancer && !s.To.Balancer:
		lines = append(lines, line(Delete, "local balancer (haproxy)"))
	}
	each(Add, "virtual IP %s (keepalived)", without(s.To.VirtualIPs, s.From.VirtualIPs))
	each(Delete, "virtual IP %s (keepalived)", s.DroppedIPs())
	if !s.From.None() && !s.To.None() {
		each(Add, "controller %s behind the endpoint", without(s.To.Servers, s.From.Servers))
		each(Delete, "controller %s behind the endpoint", without(s.From.Servers, s.To.Servers))
	}
	if s.From.Own != "" && s.To.Own != "" && s.From.Own != s.To.Own {
		lines = append(lines, line(Update, "the API server that keepalived checks: %s -> %s", s.From.Own, s.To.Own))
	}
	for _, setting := range s.drift {
		lines = append(lines, setting.line(h))
	}
	return lines
}

// setEndpoint adds the step, unless it would change nothing.
func (h *Host) setEndpoint(phase Phase, step SetEndpoint) {
	if len(step.lines(h)) > 0 {
		h.add(phase, step)
	}
}

// apiServer returns the address:port of a controller's API server, or nothing if it didn't tell.
func (h *Host) apiServer() string {
	if !h.Facts.Known() {
		return ""
	}
	return cmp.Or(h.Facts.Endpoint.API, h.Facts.Endpoint.Services.Own)
}

// on returns the services that one host runs. Only controllers hold a virtual IP.
func (s EndpointServices) on(h *Host) EndpointServices {
	if !h.isController() {
		s.VirtualIPs = nil
	}
	switch {
	case s.None():
		return EndpointServices{}
	case len(s.VirtualIPs) > 0:
		s.Own = h.apiServer()
	}
	return s
}

// keeping adds the services in other, without their servers.
func (s EndpointServices) keeping(other EndpointServices) EndpointServices {
	s.Balancer, s.VirtualIPs = s.Balancer || other.Balancer, union(s.VirtualIPs, other.VirtualIPs)
	return s
}

func without(all, some []string) []string {
	return filter(all, func(item string) bool { return !slices.Contains(some, item) })
}

// union returns the items of the lists, sorted and without empty ones.
func union(lists ...[]string) []string {
	return without(slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...)))), []string{""})
}
