package plan

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// ErrNoNode marks a host for which the cluster has no Node.
var ErrNoNode = errors.New("no Node")

// Index finds hosts' Nodes.
type Index struct {
	byName    map[string]*corev1.Node
	byShort   map[string][]*corev1.Node
	byAddress map[string][]*corev1.Node
}

// NewIndex indexes Nodes by name, short name and address.
func NewIndex(nodes []*corev1.Node) Index {
	x := Index{make(map[string]*corev1.Node, len(nodes)), map[string][]*corev1.Node{}, make(map[string][]*corev1.Node, len(nodes))}
	for _, node := range nodes {
		x.byName[node.Name] = node
		if short := shortName(node.Name); short != node.Name {
			x.byShort[short] = append(x.byShort[short], node)
		}
		for _, address := range node.Status.Addresses {
			if key := strings.ToLower(address.Address); !slices.Contains(x.byAddress[key], node) {
				x.byAddress[key] = append(x.byAddress[key], node)
			}
		}
	}
	return x
}

// Find returns a host's Node. Facts may be nil.
func (x Index) Find(host *config.Host, facts *Facts) (*corev1.Node, error) {
	name := NodeName(host, facts)
	found := x.named(name)
	if len(found) == 0 && host.Hostname == "" && !facts.Known() {
		found = x.at(append([]string{name}, host.DeclaredAddresses()...))
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("%w is named %q: if it has another name, give that as hostname", ErrNoNode, name)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%q could be Node %s or %s: give the full name as hostname", name, found[0].Name, found[1].Name)
}

// at returns the Nodes at the first of these addresses that any Node has.
func (x Index) at(addresses []string) []*corev1.Node {
	for _, address := range addresses {
		if found := x.byAddress[address]; len(found) > 0 {
			return found
		}
	}
	return nil
}

// named returns the Nodes with that full or short name. Two FQDNs that only share their first part don't match.
func (x Index) named(name string) []*corev1.Node {
	if node := cmp.Or(x.byName[name], x.byName[shortName(name)]); node != nil {
		return []*corev1.Node{node}
	}
	return x.byShort[name]
}

// NodeName returns the name to look for: the hostname if given, else the kubelet's, else the address.
func NodeName(host *config.Host, facts *Facts) string {
	if host.Hostname == "" && facts.Known() {
		return strings.ToLower(facts.NodeName)
	}
	return strings.ToLower(cmp.Or(host.Hostname, host.Address(), host.Name))
}

func shortName(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	short, _, _ := strings.Cut(name, ".")
	return short
}

// otherMachine reports whether the machine IDs show that the Node is not this host.
func otherMachine(node *corev1.Node, facts *Facts) bool {
	id := node.Status.NodeInfo.MachineID
	return facts.Known() && id != "" && facts.MachineID != "" && id != facts.MachineID
}

// ReadyCondition returns a Node's Ready condition, whose status is Unknown if it has none.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}
}

// Ready reports whether a Node is Ready.
func Ready(node *corev1.Node) bool { return ReadyCondition(node).Status == corev1.ConditionTrue }
