package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nodectl/nodectl/config"
)

func (b *builder) match(host *Host) {
	if host.Facts.Known() && host.Facts.Nodeless {
		return
	}
	host.NodeName = NodeName(host.Host, host.Facts)
	node, err := b.index.Find(host.Host, host.Facts)
	// A host that is yet to join registers under its exact name.
	if b.joins(host) && (err != nil || node.Name != host.NodeName) {
		return
	}
	if err != nil {
		b.unmatched[host] = err
		return
	}
	if rival := b.owners[node.Name]; rival != nil {
		err = fmt.Errorf("hosts %s and %s both come to Node %s: give each its own hostname", rival.Name, host.Name, node.Name)
		b.unmatched[host], b.unmatched[rival] = err, err
	}
	host.Node, host.NodeName = node, node.Name
	b.owners[node.Name] = host
}

// checkNode holds a host that should have a Node of its own, and doesn't.
func (b *builder) checkNode(host *Host) bool {
	switch err := b.unmatched[host]; {
	case b.nodeless(host):
		if !host.Rules.Empty() {
			b.block(host, errors.New("this controller runs no kubelet, so it has no Node to label: make it controller+worker, or move its keys to defaults or a group"))
		}
	case err != nil:
		b.block(host, err)
	case host.Node != nil && otherMachine(host.Node, host.Facts):
		b.block(host, fmt.Errorf("the Node %s is another machine: its machine ID is %s, and the host's is %s",
			host.NodeName, host.Node.Status.NodeInfo.MachineID, host.Facts.MachineID))
	}
	return !host.Blocked()
}

// nodeless takes a controller that wasn't looked at, has no Node and names no key, to run no kubelet.
func (b *builder) nodeless(host *Host) bool {
	if host.Facts.Known() {
		return host.Facts.Nodeless
	}
	return host.Role == config.Controller && host.Rules.Empty() && b.cluster.Kubeadm == nil && errors.Is(b.unmatched[host], ErrNoNode)
}

// doubted are the hosts that might own any Node, since theirs couldn't be told.
func (b *builder) doubted() []*config.Host {
	var doubted []*config.Host
	for _, host := range b.all {
		err := b.unmatched[host]
		// A host that told its name, or was given one, is known to own no other Node.
		sure := errors.Is(err, ErrNoNode) && (host.Facts.Known() || host.Hostname != "" || b.nodeless(host))
		if err != nil && host.Node == nil && !sure {
			doubted = append(doubted, host.Host)
		}
	}
	return doubted
}

// doubt holds the keys that hosts with an unknown Node name for themselves.
type doubt struct{ keys map[config.Key]bool }

// doubting returns a planner for which any Node with no host might belong to one of
// these. It prunes nothing from such Nodes, and leaves them the keys that the hosts name.
func (p Planner) doubting(hosts []*config.Host) Planner {
	if len(hosts) == 0 {
		return p
	}
	p.doubted = &doubt{keys: map[config.Key]bool{}}
	for _, host := range hosts {
		own := host.Rules.Joined()
		for _, entry := range slices.Concat(own.Apply, own.Delete) {
			p.doubted.keys[config.Key{Kind: entry.Kind, Name: entry.Name}] = true
		}
	}
	return p
}

func (d *doubt) without(changes []Change) []Change {
	return slices.DeleteFunc(changes, func(c Change) bool { return d.keys[config.Key{Kind: c.Kind, Name: c.Name}] })
}
