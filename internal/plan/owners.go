package plan

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// match finds a host's Node, or notes why it has none.
func (b *builder) match(host *Host) {
	if host.Facts.Known() && host.Facts.Nodeless {
		return
	}
	host.NodeName = NodeName(host.Host, host.Facts)
	node, err := b.index.Find(host.Host, host.Facts)
	// A host that has not joined yet will register under its exact name.
	if b.needsInstall(host) && (err != nil || node.Name != host.NodeName) {
		return
	}
	if err != nil {
		b.unmatched[host] = err
		return
	}
	if other := b.owners[node.Name]; other != nil {
		err = fmt.Errorf("hosts %s and %s both match Node %s: give each its own hostname", other.Name, host.Name, node.Name)
		b.unmatched[host], b.unmatched[other] = err, err
	}
	host.Node, host.NodeName = node, node.Name
	b.owners[node.Name] = host
}

// checkNode blocks a host that should have its own Node and doesn't. It reports whether the host may go on.
func (b *builder) checkNode(host *Host) bool {
	switch err := b.unmatched[host]; {
	case b.needsNoNode(host):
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

// nodeless reports whether the host runs no kubelet. For a controller that wasn't probed, the file
// or the cluster must show that, because a wrong hostname looks just the same.
func (b *builder) nodeless(host *Host) bool {
	switch {
	case host.Facts.Known():
		return host.Facts.Nodeless
	case !b.mayBeNodeless(host):
		return false
	case !b.cluster.HasNode(host.Host):
		return true
	}
	return !slices.ContainsFunc(b.snapshot.Nodes, func(node *corev1.Node) bool {
		return !config.AllowsNodelessControllers(node.Status.NodeInfo.KubeletVersion) || isControlPlane(node) && b.owners[node.Name] == nil
	})
}

// mayBeNodeless reports whether the host is a controller that wasn't probed, matches no Node and has no keys of its own.
func (b *builder) mayBeNodeless(host *Host) bool {
	return !host.Facts.Known() && host.Role == config.Controller && host.Rules.Empty() &&
		!b.cluster.ControllersHaveNodes() && errors.Is(b.unmatched[host], ErrNoNode)
}

// needsNoNode reports whether the host is nodeless, or may be and would get no keys anyway.
func (b *builder) needsNoNode(host *Host) bool {
	return b.nodeless(host) || b.mayBeNodeless(host) && len(host.Groups) == 0 && b.cluster.Defaults.Empty()
}

// checkRightCluster refuses the run if hosts should have Nodes and no host is found in the cluster.
// The file is then most likely for another cluster, where its groups and manifests would still take effect.
func (b *builder) checkRightCluster() {
	found := func(h *Host) bool {
		sameCA := h.Facts.Known() && h.Facts.ClusterID != "" && h.Facts.ClusterID == b.snapshot.ClusterID
		return sameCA || h.Node != nil && !otherMachine(h.Node, h.Facts)
	}
	missing := func(h *Host) bool { return !h.Reset && !b.needsInstall(h) && !b.nodeless(h) }
	if b.snapshot.NodesErr == nil && !b.all.Any(found) && b.all.Any(missing) {
		b.Refuse("", errors.New("no host in the file matches a Node, so this may be the wrong cluster: check the kubeconfig and its context, or correct each host's hostname"))
	}
}

// unmatchedHosts returns the hosts whose Node is unknown. Any Node with no host may belong to one of them.
func (b *builder) unmatchedHosts() []*config.Host {
	var hosts []*config.Host
	for _, host := range b.all {
		err := b.unmatched[host]
		// A host whose name is known, from the host or from the file, owns no Node of another name.
		ownsNone := errors.Is(err, ErrNoNode) && (host.Facts.Known() || host.Hostname != "" || b.needsNoNode(host))
		if err != nil && host.Node == nil && !ownsNone {
			hosts = append(hosts, host.Host)
		}
	}
	return hosts
}

// withUnmatched returns a planner that is careful with Nodes that have no host, since they may belong
// to these hosts. It prunes nothing from such Nodes, and withholds changes to the keys that the hosts name.
func (p Planner) withUnmatched(hosts []*config.Host) Planner {
	p.unmatched, p.unmatchedKeys = hosts, map[config.Key]bool{}
	for _, host := range hosts {
		own := host.Rules.Joined()
		for _, entry := range slices.Concat(own.Apply, own.Delete) {
			p.unmatchedKeys[config.Key{Kind: entry.Kind, Name: entry.Name}] = true
		}
	}
	return p
}

// withhold moves to n.Withheld the changes that would be wrong if the Node belonged to an unmatched host, and returns the rest.
func (n *Node) withhold(changes []Change) []Change {
	if n.Host != nil || len(n.planner.unmatched) == 0 {
		return changes
	}
	unsafe := func(c Change) bool {
		return c.Reason == Pruned || n.planner.unmatchedKeys[config.Key{Kind: c.Kind, Name: c.Name}]
	}
	n.Withheld, n.Leftovers = filter(changes, unsafe), nil
	return slices.DeleteFunc(changes, unsafe)
}

// WithheldErr returns an error that names the withheld keys, if there are any.
func (n *Node) WithheldErr() error {
	if len(n.Withheld) == 0 {
		return nil
	}
	hosts := "host " + n.planner.unmatched[0].Name
	if more := len(n.planner.unmatched) - 1; more > 0 {
		hosts += " or of " + Count(more, "other unmatched host")
	}
	return fmt.Errorf("not changing %s, because this may be the Node of %s: give each unmatched host a hostname", Keys(n.Withheld), hosts)
}
