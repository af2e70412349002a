package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// DisruptionKey marks a Node that nodectl has cordoned or tainted for a while, and says which.
const DisruptionKey = config.OwnPrefix + "disruption"

func (b *builder) provisions() bool { return b.cluster.Provisions() && !b.APIOnly }

// joins reports whether the host is to be installed.
func (b *builder) joins(host *Host) bool {
	return b.provisions() && !host.Reset && host.Facts.Known() && host.Facts.State != Member
}

// founder returns the controller that starts a new cluster, or nil unless every controller is known to be in none.
func (b *builder) founder() *Host {
	controllers := b.controllers
	mayBeInOne := func(h *Host) bool { return !h.Facts.Known() || h.Facts.State > HalfInitialised }
	if !b.provisions() || controllers.Any(mayBeInOne) {
		return nil
	}
	candidates := controllers.Where(b.joins)
	if len(candidates) == 0 {
		return nil
	}
	founder := slices.MaxFunc(candidates, func(x, y *Host) int { return cmp.Compare(x.Facts.State, y.Facts.State) })
	switch {
	case b.observed.NodesErr == nil:
		b.Refuse("", errors.New("no controller in the file is in a cluster, but the kubeconfig reaches one: leave the kubeconfig out to start a new cluster, or list that cluster's controllers"))
	case !slices.Contains(b.Hosts, founder):
		b.Refuse(HostSubject(founder.Host), errors.New("there is no cluster yet, and --limit leaves out the controller that would start it"))
	}
	return founder
}

func (b *builder) planLife(host *Host, founds bool) {
	facts := host.Facts
	switch {
	case host.Held:
		return
	case host.Reset:
		if b.provisions() {
			b.planRemoval(host)
		}
		return
	case b.foreign(host):
		return
	case b.joins(host):
		b.planInstall(host, founds)
	case facts.Known() && b.provisions() && b.unadmitted(host):
		host.Action = Admit
	case !b.checkNode(host) || !facts.Known() || !b.provisions():
		return
	default:
		b.planDisruption(host)
	}
	if !host.Held {
		host.Uploads = facts.StaleFiles
		for _, notice := range facts.Notices {
			b.notice(HostSubject(host.Host), "%s", notice)
		}
	}
}

// unadmitted reports a join that was interrupted, and that no patch of a Node will finish.
func (b *builder) unadmitted(host *Host) bool {
	if host.Facts.Nodeless {
		return host.Facts.HasJoinToken
	}
	_, gated := host.Facts.Flags[Gate()]
	return gated && errors.Is(b.unmatched[host], ErrNoNode)
}

func (b *builder) planInstall(host *Host, founds bool) {
	host.Action, host.Version = Join, b.observed.Version
	if founds {
		host.Action = Init
	}
	if host.Facts.Nodeless {
		return
	}
	if err := b.unmatched[host]; err != nil {
		b.block(host, err)
		return
	}
	if host.Node != nil && Ready(host.Node) && otherMachine(host.Node, host.Facts) {
		b.block(host, fmt.Errorf("another machine is Ready as Node %s: give this host another hostname or, if it was re-imaged, run again in a minute when the Node is NotReady", host.NodeName))
		return
	}
	// Groups that select by label are known only once the Node has registered.
	node := host.Node
	if node == nil || host.ReplacesNode() {
		node = &corev1.Node{}
		node.Name = host.NodeName
	}
	n, err := Planner{Cluster: b.cluster, Prune: b.Prune}.Node(node, host.Host)
	if err != nil && !errors.Is(err, ErrUnsettled) {
		b.block(host, err)
		return
	}
	host.Flags, host.Keys = installChanges(nil, n.Rules), n.Changes
}

func (b *builder) planDisruption(host *Host) {
	upgrade, err := needsUpgrade(host.Running(), b.wantedVersion(host))
	switch {
	case err != nil:
		b.Refuse(HostSubject(host.Host), err)
	case upgrade:
		host.Action, host.Version, host.Drains = Upgrade, b.observed.Version, b.drains(host)
	case len(host.Facts.Drift) > 0:
		host.Action = Restart
	case host.Node != nil && host.Node.Annotations[DisruptionKey] != "":
		host.Action = Uncordon
	}
}

func (b *builder) drains(host *Host) bool { return b.cluster.Options.Drain.Enabled && host.Evictable() }

// wantedVersion is empty where the file leaves a host's version as it is.
func (b *builder) wantedVersion(host *Host) string {
	if host.UseExistingK0s {
		return ""
	}
	return b.cluster.Version()
}
