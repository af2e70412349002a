package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Action is the step that a host takes in its life.
type Action string

// The actions. A host takes at most one a run.
const (
	Keep Action = ""
	// Init starts a new cluster on the host.
	Init Action = "init"
	Join Action = "join"
	// Admit finishes a join that was interrupted before the Node had its keys.
	Admit   Action = "admit"
	Upgrade Action = "upgrade"
	Restart Action = "restart"
	// Uncordon finishes a disruption that was interrupted while the Node was drained.
	Uncordon Action = "uncordon"
	// Remove takes the host out of a cluster that lives on.
	Remove Action = "remove"
	// Wipe resets the host along with its whole cluster.
	Wipe Action = "wipe"
)

// Installs reports whether the action puts a distribution on the host.
func (a Action) Installs() bool { return a == Init || a == Join }

// Host is the plan for one host.
type Host struct {
	*config.Host
	// Facts is nil for a host that was not looked at.
	Facts *Facts
	// Node is nil for a host that has none yet, or never will.
	Node     *corev1.Node
	NodeName string

	// Held is set where the host has failed, and it and its Node are left alone.
	Held   bool
	Action Action
	// Drains is set where the Node is emptied before its upgrade or removal.
	Drains bool
	// Version is what an install or upgrade puts on the host.
	Version string
	// Flags are changes to the labels and taints that the kubelet registers with.
	Flags []Change
	// Keys are what a new Node gets through the API.
	Keys []Change
	// Uploads are the declared files that differ on the host.
	Uploads []Upload
}

// Blocked reports whether the host has failed in the plan, so that it and its Node are left alone.
func (h *Host) Blocked() bool { return h.Held }

// leavesNodeAlone reports whether the host's Node gets no patch of its own: it is blocked, leaving, or gets its keys when it joins.
func (h *Host) leavesNodeAlone() bool {
	return h.Held || h.Reset || h.Action.Installs() || h.Action == Admit
}

// Pending reports whether the host would change.
func (h *Host) Pending() bool { return h.Action != Keep || len(h.Flags)+len(h.Uploads) > 0 }

// ReplacesNode reports whether the host joins in the place of a Ready Node: its own from a moment ago, or a clone's.
func (h *Host) ReplacesNode() bool { return h.Action.Installs() && h.Node != nil && Ready(h.Node) }

// Running is the version that the host runs, or empty where that is unknown.
func (h *Host) Running() string {
	switch {
	case h.Facts.Known() && h.Facts.Version != "":
		return h.Facts.Version
	case h.Node != nil:
		return h.Node.Status.NodeInfo.KubeletVersion
	}
	return ""
}

// Lost reports whether the host runs nothing that could be drained or wiped.
func (h *Host) Lost() bool { return !h.Facts.Known() || h.Facts.State == Empty }

// Evictable reports whether the host has pods, and they have anywhere else to go.
func (h *Host) Evictable() bool { return h.Node != nil && !h.Lost() && h.Role != config.Single }

// Hosts is the plans for some hosts, in the file's order.
type Hosts []*Host

// Where returns the hosts that keep accepts.
func (hs Hosts) Where(keep func(*Host) bool) Hosts { return filter(hs, keep) }

// Any reports whether one of the hosts passes a test.
func (hs Hosts) Any(test func(*Host) bool) bool { return slices.ContainsFunc(hs, test) }
