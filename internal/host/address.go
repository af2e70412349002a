package host

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// ClusterNetwork is what a distribution's settings say about the hosts' addresses.
type ClusterNetwork struct {
	// Subnets are those of Services and then those of pods, as far as the file gives them.
	Subnets []string
	// Virtual are the addresses that move between hosts. Each may have a subnet's length.
	Virtual []string
	// Endpoint is the API's shared address, which may be a host's own. It may have a port.
	Endpoint string
	// NodeIP is the kubelet's --node-ip, if the user has given it one.
	NodeIP string
	// CloudProvider is set if a cloud provider gives the Node its addresses.
	CloudProvider bool
	// Guesses is set if a new host takes [Snapshot.GuessedClusterAddress], if there is one.
	Guesses bool
}

// InspectNetwork fills in the facts from which the host's address is chosen. It must come before any use of that address.
func (s *Snapshot) InspectNetwork(cluster ClusterNetwork) {
	network := &s.Facts.Network
	for _, subnet := range parseAddresses(cluster.Subnets...) {
		if family := plan.FamilyOf(subnet); !slices.Contains(network.Families, family) {
			network.Families = append(network.Families, family)
		}
	}
	network.Own = s.ownAddresses(cluster)
	network.Named = plan.PrimaryFirst(parseAddresses(s.PrivateAddresses()...), network.Families)
	for _, address := range network.Named {
		if slices.Contains(parseAddresses(cluster.Virtual...), address) {
			s.BlockInstall("privateAddress %s is a virtual IP, which moves between hosts: give the host's own address", address)
		} else if !slices.Contains(s.Facts.Addresses, address.String()) {
			s.BlockInstall("privateAddress %s is on none of its interfaces", address)
		}
	}
	if s.PrivateInterface != "" && len(s.addressesOn(s.PrivateInterface)) == 0 {
		s.BlockInstall("privateInterface %s has no address", s.PrivateInterface)
	}
	if s.Facts.State == plan.Member {
		return
	}
	if len(network.Named) == 0 {
		network.Named = parseAddresses(s.interfaceAddress())
	}
	network.Flag = parseAddresses(cluster.NodeIP)
	network.Exempt = cluster.CloudProvider || slices.ContainsFunc(network.Flag, netip.Addr.IsUnspecified)
	network.Usual, network.Routed = s.onDefaultRoute("routes", plan.IPv4), s.onDefaultRoute("routes6", plan.IPv6)
	if guess, err := netip.ParseAddr(s.GuessedClusterAddress()); err == nil && cluster.Guesses {
		network.Usual = guess
	}
}

// parseAddresses reads lists with commas, and drops the length of any subnet. It leaves out what is no address.
func parseAddresses(lists ...string) (addresses []netip.Addr) {
	for text := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		text, _, _ = strings.Cut(strings.TrimSpace(text), "/")
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// listedAddress is a line of `ip -o addr`, such as "2: eth0 inet 192.0.2.1/24 scope global secondary".
type listedAddress struct {
	plan.Address
	words []string
}

func (a listedAddress) is(flags ...string) bool {
	return slices.ContainsFunc(a.words, func(word string) bool { return slices.Contains(flags, word) })
}

// listedAddresses returns all of the host's global addresses. IPv4 comes first.
func (s *Snapshot) listedAddresses() (listed []listedAddress) {
	for line := range strings.Lines(s.Report["addresses"]) {
		words := strings.Fields(line)
		if len(words) < 4 {
			continue
		}
		prefix, err := netip.ParsePrefix(words[3])
		if address, bareErr := netip.ParseAddr(words[3]); bareErr == nil { // It has a peer.
			prefix, err = address.Prefix(address.BitLen())
		}
		if err == nil {
			listed = append(listed, listedAddress{plan.Address{Prefix: prefix, Device: words[1]}, words[4:]})
		}
	}
	slices.SortStableFunc(listed, func(x, y listedAddress) int { return x.Addr().BitLen() - y.Addr().BitLen() })
	return listed
}

// ownAddresses leaves out virtual IPs, and the IPv6 addresses that are about to go.
// The endpoint counts as a virtual IP if it looks as if it was added to an interface that has another address.
func (s *Snapshot) ownAddresses(cluster ClusterNetwork) (own []plan.Address) {
	if name, _, err := net.SplitHostPort(cluster.Endpoint); err == nil {
		cluster.Endpoint = name
	}
	listed, virtual, endpoint := s.listedAddresses(), parseAddresses(cluster.Virtual...), parseAddresses(cluster.Endpoint)
	for _, a := range listed {
		added := (a.is("secondary") || a.IsSingleIP()) && a.Addr().String() != config.CanonicalAddress(s.Address()) && slices.ContainsFunc(listed, func(other listedAddress) bool {
			return other.Device == a.Device && other.Addr() != a.Addr() && other.Addr().Is4() == a.Addr().Is4()
		})
		floats := slices.Contains(virtual, a.Addr()) || added && slices.Contains(endpoint, a.Addr())
		if !floats && (a.Addr().Is4() || !a.is("temporary", "deprecated", "dadfailed")) {
			own = append(own, a.Address)
		}
	}
	return own
}

// addressesOn returns the host's own addresses on an interface. IPv4 comes first.
func (s *Snapshot) addressesOn(device string) (addresses []netip.Addr) {
	for _, own := range s.Facts.Network.Own {
		if own.Device == device {
			addresses = append(addresses, own.Addr())
		}
	}
	return addresses
}

// firstOn returns an interface's first address of a family. It is not valid if there is none.
func (s *Snapshot) firstOn(device string, family plan.Family) netip.Addr {
	return cmp.Or(slices.DeleteFunc(s.addressesOn(device), func(a netip.Addr) bool { return plan.FamilyOf(a) != family })...)
}

// onDefaultRoute returns the first address on the interface that has the best default route.
func (s *Snapshot) onDefaultRoute(section string, family plan.Family) netip.Addr {
	for line := range strings.Lines(s.Report[section]) {
		if words := strings.Fields(line); len(words) > 0 && words[0] == "default" {
			return s.firstOn(deviceOf(words), family)
		}
	}
	return netip.Addr{}
}

// deviceOf returns the interface in the words of a route, or nothing.
func deviceOf(route []string) string {
	if at := slices.Index(route, "dev"); at >= 0 && at+1 < len(route) {
		return route[at+1]
	}
	return ""
}

// interfaceAddress returns the address that privateInterface stands for, or nothing.
func (s *Snapshot) interfaceAddress() string {
	own, families := s.addressesOn(s.PrivateInterface), s.Facts.Network.Families
	if len(own) == 0 {
		return ""
	}
	if s.Facts.State == plan.Member {
		// A member keeps its address if the interface has it, because the interface may also hold a floating address.
		if slices.ContainsFunc(s.listedAddresses(), func(a listedAddress) bool {
			return a.Device == s.PrivateInterface && slices.Contains(parseAddresses(cmp.Or(s.NodeIP, s.Address())), a.Addr())
		}) {
			return s.NodeIP
		}
		return own[0].String()
	}
	if v6 := s.firstOn(s.PrivateInterface, plan.IPv6); v6.IsValid() && slices.Index(families, plan.IPv6) == 0 {
		return v6.String()
	}
	return cmp.Or(s.otherAddress(s.PrivateInterface), own[0].String())
}

// otherAddress returns an IPv4 address of the interface that SSH doesn't use, or nothing.
func (s *Snapshot) otherAddress(device string) string {
	for _, address := range s.addressesOn(device) {
		if address.Is4() && address.String() != s.Address() {
			return address.String()
		}
	}
	return ""
}

// GuessedClusterAddress returns an address on the interface that routes to a private network, or else has the default route.
func (s *Snapshot) GuessedClusterAddress() string {
	var private, byDefault string
	for line := range strings.Lines(s.Report["routes"]) {
		switch words := strings.Fields(line); {
		case slices.ContainsFunc(parseAddresses(words...), netip.Addr.IsPrivate):
			private = cmp.Or(private, deviceOf(words))
		case slices.Index(words, "default") == 0:
			byDefault = cmp.Or(byDefault, deviceOf(words))
		}
	}
	return s.otherAddress(cmp.Or(private, byDefault))
}

// Choose gives a new host its addresses for the rest of the run.
func (h *Host) Choose(choice *plan.Choice) { h.choice.Store(choice) }

// Chosen returns the addresses that a new host was given. It is empty for a member.
func (s *Snapshot) Chosen() plan.Choice {
	if choice := s.choice.Load(); choice != nil && s.Facts.State != plan.Member {
		return *choice
	}
	return plan.Choice{}
}

// WantedNodeIP returns the value for the kubelet's --node-ip, or nothing if it needs none.
func (s *Snapshot) WantedNodeIP() string {
	if s.Facts.State == plan.Member {
		return s.keptNodeIP()
	}
	if choice := s.Chosen(); choice.Pinned {
		return plan.JoinAddresses(choice.Addresses)
	}
	return plan.JoinAddresses(s.Facts.Network.Named)
}

// keptNodeIP is WantedNodeIP for a member. An address that nodectl has set stays until the file gives another of its family.
func (s *Snapshot) keptNodeIP() string {
	network, running := s.Facts.Network, parseAddresses(s.NodeIP)
	named := slices.Clone(network.Named)
	if len(named) == 0 {
		named = parseAddresses(s.interfaceAddress())
	}
	switch {
	case len(named) == 0 && !s.WroteNodeIP():
		return ""
	case !slices.ContainsFunc(named, func(a netip.Addr) bool { return !slices.Contains(running, a) }):
		return s.NodeIP
	case len(named) == 1 && len(running) == 2:
		if running[0].Is4() == named[0].Is4() {
			return plan.JoinAddresses(append(named, running[1]))
		}
		return plan.JoinAddresses(append(running[:1], named...))
	}
	return plan.JoinAddresses(named)
}

// WroteNodeIP reports whether nodectl has given the host's kubelet its --node-ip.
func (s *Snapshot) WroteNodeIP() bool { return strings.Contains(s.Report["written"], "--node-ip") }

// ClusterAddress returns the address that the host's control plane must be given, or nothing if it needs none.
func (s *Snapshot) ClusterAddress() string {
	if addresses := parseAddresses(s.WantedNodeIP()); len(addresses) > 0 && !addresses[0].IsUnspecified() {
		return addresses[0].String()
	}
	return ""
}
