package plan

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
)

// Admit finishes a join. One patch gives the new Node its keys and lifts the gate, which then leaves the host's flags too.
type Admit struct {
	// Planner plans the Node once it has registered. Only then are the groups known that select it by label.
	Planner Planner
}

func (Admit) spec(*Host) Spec {
	return Spec{Kind: "admit", Main: true, Lines: []Line{line(Add, "finish joining")}, Unasked: true}
}

// AwaitReady waits until a new Node is Ready.
type AwaitReady struct{}

func (AwaitReady) spec(*Host) Spec {
	return Spec{Kind: "wait", Lines: []Line{line("", "wait until its Node is Ready")}, Unasked: true, Light: true}
}

// joinInterrupted reports whether a member of the cluster was never admitted.
func (h *Host) joinInterrupted() bool {
	if h.Facts.Nodeless {
		return h.Facts.HasJoinToken
	}
	_, inFlags := h.Facts.Flags[Gate()]
	return inFlags || h.nodeGated()
}

func (h *Host) nodeGated() bool { return h.Node != nil && Gated(h.Node) }

func (b *builder) planAdmission(host *Host) error {
	planner := NewPlanner(b.cluster, b.Options)
	planner.Admit = true
	host.add(JoinNodes, Admit{planner})
	if !host.Facts.Nodeless {
		if err := host.planKeys(planner); err != nil {
			return err
		}
		// A host is removed only after the new ones are Ready, so --no-wait can't skip that.
		host.replacesReadyHost = b.readyHostLeaves
		if b.cluster.Options.Wait.Enabled || host.replacesReadyHost {
			host.add(WaitUntilReady, AwaitReady{})
		}
	}
	host.hook(WaitUntilReady, "install.after", host.Hooks.Install.After)
	return nil
}

// planKeys works out what the Node will get, as far as that can be known before it registers.
func (h *Host) planKeys(planner Planner) error {
	node := h.Node
	if node == nil || h.ReplacesNode() {
		node = &corev1.Node{}
		node.Name = h.NodeName
	}
	n, err := planner.Node(node, h.Host)
	if err != nil && !errors.Is(err, ErrUnsettled) {
		return err
	}
	h.Keys, h.Flags = n.Changes, installChanges(nil, n.Rules)
	if h.isMember() {
		h.Flags = FlagChanges(h.Facts.Flags, n)
	}
	return nil
}

// checkGate fails a host of this file's that is still behind the gate, in a run that can't admit it.
func (b *builder) checkGate(host *Host) {
	if b.cluster.Provisions() && host.nodeGated() {
		b.fail(HostSubject(host.Host), errors.New("it hasn't finished joining, which needs SSH: give it a transport, and run apply without --api-only"))
	}
}
