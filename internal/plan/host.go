package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Host is the plan for one host.
type Host struct {
	*config.Host
	// Facts is nil for a host that was not probed.
	Facts *Facts
	// Node is nil for a host that has none yet, or never will.
	Node     *corev1.Node
	NodeName string

	// Steps are all that the run does to the host, in order.
	Steps []Step
	// Version is what an install or upgrade puts on the host.
	Version string
	// Flags are changes to the labels and taints that the kubelet registers with.
	Flags []Change
	// Keys are what a new Node gets through the API.
	Keys []Change
	// SetAside are the files that an install renames first.
	SetAside []string

	cluster           *config.Cluster
	blocked           bool
	replacesReadyHost bool
	// zone is the worker's rollout.by label, as key=value.
	zone string
	// peersAway are the controllers that are in maintenance.
	peersAway Hosts
}

// Blocked reports whether the host has failed in the plan. It and its Node are then left alone.
func (h *Host) Blocked() bool { return h.blocked }

// Action sums up the host's steps in one word, such as "join". It is empty where all of them are light.
func (h *Host) Action() string {
	for _, step := range h.Steps {
		if step.Main {
			return step.Kind
		}
	}
	return ""
}

// Pending reports whether the host would change.
func (h *Host) Pending() bool { return h.AnyStep(func(s Step) bool { return !s.Routine }) }

// Heavy reports whether the run starts, stops or removes anything on the host.
func (h *Host) Heavy() bool { return h.AnyStep(func(s Step) bool { return !s.Light }) }

// AnyStep reports whether one of the host's steps passes a test.
func (h *Host) AnyStep(test func(Step) bool) bool { return slices.ContainsFunc(h.Steps, test) }

// Installs reports whether the run puts a distribution on the host.
func (h *Host) Installs() bool { return Has[Init](h) || Has[Join](h) }

// Lost reports whether the host runs nothing that could be drained or wiped.
func (h *Host) Lost() bool { return !h.Facts.Known() || h.Facts.State == Empty }

// Running is the version of the host's oldest part, or empty where that is unknown.
func (h *Host) Running() string { return slices.MinFunc(h.versions(), compareVersions) }

// versions are those of the host's program or kubelet and, where it has its own, of its control plane.
func (h *Host) versions() []string {
	versions := []string{""}
	switch {
	case h.Facts.Known() && h.Facts.Version != "":
		versions[0] = h.Facts.Version
	case h.Node != nil:
		versions[0] = h.Node.Status.NodeInfo.KubeletVersion
	}
	if h.Facts.Known() && h.Facts.ControlPlaneVersion != "" {
		versions = append(versions, h.Facts.ControlPlaneVersion)
	}
	return versions
}

func (h *Host) starts() bool       { return h.AnyStep(func(s Step) bool { return s.Starts }) }
func (h *Host) isController() bool { return h.Role.IsController() }
func (h *Host) isMember() bool     { return h.Facts.Known() && h.Facts.State == Member }

// NeedsNetwork reports whether the Node must have a network plugin to count as back: it was Ready before, or it replaces a host that is.
func (h *Host) NeedsNetwork() bool {
	return h.replacesReadyHost || h.isMember() && h.Node != nil && Ready(h.Node)
}

// RunsControlPlane reports whether the host is a controller in a cluster. It goes by what the host reported, not by the file.
func (h *Host) RunsControlPlane() bool { return h.isMember() && h.Facts.Controller }

// leavesNodeAlone reports whether the host's Node gets no patch of its own: it is blocked, leaving, or gets its keys when it joins.
func (h *Host) leavesNodeAlone() bool { return h.blocked || h.Reset || Has[Admit](h) }

// byRole picks the phase for a controller or for a worker.
func (h *Host) byRole(controller, worker Phase) Phase {
	if h.isController() {
		return controller
	}
	return worker
}

// Hosts is the plans for some hosts, in the file's order.
type Hosts []*Host

// Where returns the hosts that pass a test.
func (hs Hosts) Where(test func(*Host) bool) Hosts { return filter(hs, test) }

// Any reports whether one of the hosts passes a test.
func (hs Hosts) Any(test func(*Host) bool) bool { return slices.ContainsFunc(hs, test) }

// first returns the hosts with those that pass a test ahead of the others.
func (hs Hosts) first(test func(*Host) bool) Hosts {
	return slices.Concat(hs.Where(test), hs.Where(func(h *Host) bool { return !test(h) }))
}

// String names the first host, and counts the others.
func (hs Hosts) String() string {
	if len(hs) == 1 {
		return HostSubject(hs[0].Host)
	}
	return HostSubject(hs[0].Host) + " and " + Count(len(hs)-1, "other")
}
