package plan

import "slices"

// Preparation is the part of an install that a host can do before there is a cluster.
type Preparation struct {
	// Runtime is set if the container runtime is set up apart from the distribution.
	Runtime bool
	// Pulls is set if the distribution's images may be pulled.
	Pulls bool
}

// Prepare does the host's [Preparation] ahead of its install, so that all hosts do it at once.
type Prepare struct{}

func (Prepare) spec(h *Host) Spec {
	lines := []Line{line(Add, "set up the container runtime and the kubelet")}
	if h.Facts.Preparation.Pulls {
		lines = append(lines, line(Add, "pull the images that it lacks"))
	}
	return Spec{Kind: "prepare", Lines: lines, Unasked: true}
}

// planPreparation prepares the hosts of a new cluster ahead. A host waits for its own turn if its install.before hook
// must run first, or if the work would disturb something, which a failed start of the cluster would not be worth.
func (b *builder) planPreparation(host *Host) {
	disturbs := slices.ContainsFunc(host.installLines(), func(l Line) bool { return l.Consent != "" })
	if b.first != nil && host.Facts.Preparation.Runtime && !disturbs && len(host.Hooks.Install.Before) == 0 {
		host.add(PrepareHosts, Prepare{})
	}
}
