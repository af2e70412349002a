// Package plan turns a cluster file and what was observed into a plan. It
// does no I/O, so the same inputs always give the same plan.
package plan

import (
	"fmt"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// Plan is all that a run would change, and all that prevents it.
type Plan struct {
	// ID is set from [Plan.Identify] for a plan that is reviewed.
	ID string `id:"-"`
	// Hosts holds each host in scope, in the file's order.
	Hosts Hosts `id:"-"`
	// Nodes holds each Node in scope, by name, whether it changes or not.
	Nodes []*Node `id:"-"`
	// Manifests are the objects that change, in the order in which they do.
	Manifests []Manifest
	// LeftoverManifests are the objects that the file applied and no longer lists, and that stay.
	LeftoverManifests []Manifest
	// RecordEdits are made before any object changes. The first is to the file's own record.
	RecordEdits []RecordEdit
	Impact      Impact    `id:"-"`
	Notices     []Notice  `id:"-"`
	Failures    []Failure `id:"-"`
	// Refused is set by a failure that makes every change unsafe.
	Refused bool
	// Partial marks a plan that only brings the API back. The rest of the file needs another plan after it.
	Partial bool

	// Controllers are all of the file's, in the order in which to ask them for a join token or about etcd.
	Controllers Hosts `id:"-"`
	// Locks are the hosts that the run locks before it changes anything.
	Locks Hosts `id:"-"`
	// WorkerWindow is how many workers may be disrupted at a time.
	WorkerWindow int

	cluster *config.Cluster
	limited bool `id:"-"`
	// takenOverObjects counts the objects that --take-over moves into the file's record.
	takenOverObjects int
}

// Notice is something to know that is no pending change.
type Notice struct {
	Subject string
	Message string
}

// Failure is why a host, a Node or a group is not as the file says.
type Failure struct {
	// Subject is such as "host 192.0.2.1" or "node w1", and empty for the run as a whole.
	Subject string
	Phase   string
	Err     error
}

func (f Failure) Error() string {
	return strings.Join(filter([]string{f.Subject, f.Phase, f.Err.Error()}, func(part string) bool { return part != "" }), ": ")
}

// HostSubject names a host in a notice or failure.
func HostSubject(h *config.Host) string { return "host " + h.Name }

// NodeSubject names a Node in a notice or failure.
func NodeSubject(name string) string { return "node " + name }

// GroupSubject names a group in a failure.
func GroupSubject(g *config.Group) string { return "group " + g.Name }

// Changed returns the Nodes that need a patch.
func (p *Plan) Changed() []*Node {
	return filter(p.Nodes, func(n *Node) bool { return len(n.Changes) > 0 })
}

// PendingHosts returns the hosts that would change.
func (p *Plan) PendingHosts() Hosts { return p.Hosts.Where((*Host).Pending) }

// In returns the hosts that have steps in a phase, in the order in which they take them.
func (p *Plan) In(phase Phase) Hosts {
	return p.Hosts.Where(func(h *Host) bool { return h.AnyStep(func(s Step) bool { return s.Phase == phase }) }).first((*Host).disrupted)
}

// AddsNodes reports whether Nodes are yet to join in this run.
func (p *Plan) AddsNodes() bool { return p.Hosts.Any(Has[Admit]) }

// Pending reports whether the plan would change anything.
func (p *Plan) Pending() bool {
	return len(p.Changed())+len(p.PendingHosts())+len(p.Manifests) > 0
}

// Reach counts the Nodes that the plan changes, creates, disrupts or removes.
func (p *Plan) Reach() int {
	names := map[string]bool{}
	for _, n := range p.Changed() {
		names[n.Name] = true
	}
	for _, h := range p.Hosts {
		if h.Heavy() && h.NodeName != "" {
			names[h.NodeName] = true
		}
	}
	return len(names)
}

// Refuse records a failure that forbids every change.
func (p *Plan) Refuse(subject string, err error) {
	p.Refused = true
	p.fail(subject, err)
}

func (p *Plan) fail(subject string, err error) {
	p.Failures = append(p.Failures, Failure{Subject: subject, Phase: "plan", Err: err})
}

func (p *Plan) notice(subject, format string, args ...any) {
	p.Notices = append(p.Notices, Notice{Subject: subject, Message: fmt.Sprintf(format, args...)})
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Count spells a number with its noun.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
