package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// natAddress is what VirtualBox and QEMU give every guest on its NAT interface.
const natAddress = "10.0.2.15"

// Family is IPv4 or IPv6.
type Family string

// The families.
const (
	IPv4 Family = "IPv4"
	IPv6 Family = "IPv6"
)

// FamilyOf returns an address's family.
func FamilyOf(address netip.Addr) Family {
	if address.Is4() {
		return IPv4
	}
	return IPv6
}

// Address is an address on one of a host's interfaces, with the length of its subnet.
type Address struct {
	netip.Prefix
	Device string
}

// Network is what a host's address is chosen from.
type Network struct {
	// Own are the host's lasting addresses, in the kernel's order. A virtual IP is not among them.
	Own []Address
	// Families are the cluster's, the primary one first. They are empty if the file doesn't tell.
	Families []Family
	// Named are the addresses that the file gives the host.
	Named []netip.Addr
	// Flag holds the addresses that the user has given the kubelet itself. Named then serves only the control plane.
	Flag []netip.Addr
	// Usual is the IPv4 address that the distribution takes if it is given none. Routed is the IPv6 address on the default route.
	Usual, Routed netip.Addr
	// Exempt is set where the user leaves the choice to a cloud provider or the kubelet.
	Exempt bool
}

// Choice is the addresses that a new host gets.
type Choice struct {
	// Addresses has one for each family, the primary one first.
	Addresses []netip.Addr
	// Pinned is set if the distribution must be given them, because it could take others.
	Pinned bool
	// FirstUnfit is set if the cluster can't reach the host at its first address.
	FirstUnfit bool
	// OtherDevice is the interface of its IPv4 address, if the cluster can't reach the host at the one on the default route.
	OtherDevice string
}

// JoinAddresses returns addresses as the kubelet's flag takes them.
func JoinAddresses(addresses []netip.Addr) string {
	texts := make([]string, len(addresses))
	for i, address := range addresses {
		texts[i] = address.String()
	}
	return strings.Join(texts, ",")
}

// addressBook tells which hosts and Nodes have which addresses.
type addressBook struct {
	facts   map[*config.Host]*Facts
	holders map[netip.Addr][]*config.Host
	// neighbours holds the hosts that have an address in each subnet, other than one that they share.
	neighbours map[netip.Prefix]map[*config.Host]bool
	hosts      int
	registered map[netip.Addr][]*corev1.Node
	// nodeFamily is that of a Node's first address.
	nodeFamily Family
}

// ChooseAddresses completes the facts of each host that is yet to be installed, with its addresses or with why it has none.
// It never chooses for a member, so a registered Node keeps its address.
func ChooseAddresses(cluster *config.Cluster, hosts map[*config.Host]*Facts, nodes []*corev1.Node) {
	fresh := filter(cluster.Hosts, func(h *config.Host) bool {
		facts := hosts[h]
		return facts.Known() && facts.State != Member && !facts.Network.Exempt
	})
	if len(fresh) == 0 {
		return
	}
	book := newAddressBook(cluster, hosts, nodes)
	for _, host := range fresh {
		if choice, err := book.choose(host); err != nil {
			hosts[host].Block(BlocksInstall, err)
		} else {
			hosts[host].Choice = &choice
		}
	}
}

func newAddressBook(cluster *config.Cluster, facts map[*config.Host]*Facts, nodes []*corev1.Node) *addressBook {
	b := &addressBook{
		facts: facts, holders: map[netip.Addr][]*config.Host{},
		neighbours: map[netip.Prefix]map[*config.Host]bool{}, registered: map[netip.Addr][]*corev1.Node{},
	}
	known := filter(cluster.Hosts, func(h *config.Host) bool { return facts[h].Known() })
	b.hosts = len(known)
	for _, host := range known {
		for _, own := range facts[host].Network.Own {
			b.holders[own.Addr()] = append(b.holders[own.Addr()], host)
		}
	}
	for _, host := range known {
		for _, own := range filter(facts[host].Network.Own, func(a Address) bool { return b.rival(host, a.Addr()) == "" }) {
			if b.neighbours[own.Masked()] == nil {
				b.neighbours[own.Masked()] = map[*config.Host]bool{}
			}
			b.neighbours[own.Masked()][host] = true
		}
	}
	for _, node := range nodes {
		for _, entry := range node.Status.Addresses {
			if address, err := netip.ParseAddr(entry.Address); err == nil && entry.Type == corev1.NodeInternalIP {
				b.registered[address] = append(b.registered[address], node)
				b.nodeFamily = cmp.Or(b.nodeFamily, FamilyOf(address))
			}
		}
	}
	return b
}

// rival names another host or Ready Node that has the address, if any. A Node that isn't Ready may be a machine that is gone.
func (b *addressBook) rival(host *config.Host, address netip.Addr) string {
	for _, other := range b.holders[address] {
		if other != host {
			return HostSubject(other)
		}
	}
	for _, node := range b.registered[address] {
		if Ready(node) && shortName(node.Name) != shortName(NodeName(host, b.facts[host])) {
			return NodeSubject(node.Name)
		}
	}
	return ""
}

// unfit reports whether other hosts probably can't reach the host at an address.
func (b *addressBook) unfit(host *config.Host, address netip.Addr) bool {
	return !address.IsValid() || address.String() == natAddress || b.rival(host, address) != ""
}

func (b *addressBook) choose(host *config.Host) (choice Choice, err error) {
	network := b.facts[host].Network
	families := network.Families
	if len(families) == 0 {
		families = []Family{cmp.Or(b.nodeFamily, IPv4)}
	}
	if len(network.Own) > 0 {
		first := best(network.Own, func(a Address) []int { return []int{points(a.Addr().Is4())} }).Addr()
		choice.FirstUnfit = b.unfit(host, first) || FamilyOf(first) != families[0]
	}
	if choice.Addresses = network.Flag; len(network.Flag) > 0 {
		choice.Pinned = len(network.Named) == 0 && (choice.FirstUnfit || b.unfit(host, network.Usual))
	} else {
		choice.Addresses, err = b.complete(host, families)
		choice.Pinned = choice.FirstUnfit || len(network.Named) > 0 || !slices.Equal(choice.Addresses, []netip.Addr{network.Usual})
	}
	for _, address := range choice.Addresses {
		if rival := b.rival(host, address); rival != "" {
			return choice, repeatedAddress(address, rival)
		}
	}
	for _, own := range network.Own {
		if own.Addr().Is4() && own.Addr() != network.Usual && slices.Contains(choice.Addresses, own.Addr()) && b.unfit(host, network.Usual) {
			choice.OtherDevice = own.Device
		}
	}
	return choice, err
}

func repeatedAddress(address netip.Addr, rival string) error {
	return fmt.Errorf("its address, %s, is also that of %s: put the hosts on a network that they share, and name that in `privateInterface` or `privateAddress`", address, rival)
}

// checkMovedAddresses refuses to restart a member with a new address that another Ready Node has.
func (b *builder) checkMovedAddresses() {
	for _, host := range b.Hosts.Where(func(h *Host) bool { return h.isMember() && h.Node != nil && h.starts() }) {
		for _, address := range host.Facts.Network.Named {
			nodes := b.index.byAddress[address.String()]
			if rivals := filter(nodes, Ready); len(rivals) > 0 && !slices.Contains(nodes, host.Node) {
				b.refuseHost(host, repeatedAddress(address, NodeSubject(rivals[0].Name)))
			}
		}
	}
}

// complete returns the addresses that the file names, and one for each of the cluster's families that they leave out.
func (b *addressBook) complete(host *config.Host, families []Family) ([]netip.Addr, error) {
	facts := b.facts[host]
	named := facts.Network.Named
	chosen := slices.Clone(named)
	for _, family := range families {
		inFamily := func(address netip.Addr) bool { return FamilyOf(address) == family }
		candidates := filter(facts.Network.Own, func(a Address) bool { return inFamily(a.Addr()) })
		// The API server of a controller doesn't start with an address of another family than the Services'.
		required := len(named) == 0 || family == families[0] && host.Role.IsController() && !facts.Nodeless
		switch {
		case slices.ContainsFunc(named, inFamily):
		case len(candidates) > 0 && (len(named) == 0 || len(families) > 1):
			chosen = append(chosen, best(candidates, func(a Address) []int { return b.score(host, a, chosen) }).Addr())
		case !required:
		case family != families[0]:
			return nil, fmt.Errorf("the cluster also uses %s, and it has no such address: give it one, or name its one address in `privateAddress`", family)
		case len(candidates) > 0:
			return nil, fmt.Errorf("the cluster's Services use %s, and the file gives it %s: correct `privateAddress`, or the cluster's subnets", family, named[0])
		default:
			return nil, fmt.Errorf("the cluster uses %s, and it has no such address: give it one, or set the subnets of Services and pods to the family that the hosts have", family)
		}
	}
	return PrimaryFirst(chosen, families), nil
}

// PrimaryFirst puts the address of the cluster's primary family ahead of the other.
func PrimaryFirst(addresses []netip.Addr, families []Family) []netip.Addr {
	if len(addresses) == 2 && len(families) > 0 && FamilyOf(addresses[1]) == families[0] {
		return []netip.Addr{addresses[1], addresses[0]}
	}
	return addresses
}

// score rates an address, by the most important reason first. chosen holds the host's address of the other family, if any.
//
// A subnet beats the default route only if Nodes are registered in it or all hosts are in it. Some hosts may share a
// storage network, for example, that the others can't reach.
func (b *addressBook) score(host *config.Host, candidate Address, chosen []netip.Addr) []int {
	network, address := b.facts[host].Network, candidate.Addr()
	neighbours := len(b.neighbours[candidate.Masked()])
	shared := len(b.registered) == 0 && neighbours == b.hosts
	for registered := range b.registered {
		if shared = candidate.Contains(registered); shared {
			break
		}
	}
	return []int{
		points(b.rival(host, address) == ""),
		points(address.String() != natAddress),
		points(slices.ContainsFunc(network.Own, func(a Address) bool { return a.Device == candidate.Device && slices.Contains(chosen, a.Addr()) })),
		points(shared),
		points(address == network.Usual || address == network.Routed),
		neighbours,
		points(address.String() == config.CanonicalAddress(host.Address())),
	}
}

// best returns the first of the addresses with the highest score.
func best(addresses []Address, score func(Address) []int) Address {
	return slices.MaxFunc(addresses, func(x, y Address) int { return slices.Compare(score(x), score(y)) })
}

func points(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
