package plan

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Options are the choices of one run.
type Options struct {
	Limit Limit
	Prune bool
	// TakeOver is another metadata.name, whose recorded keys become this file's.
	TakeOver string
	// Force removes a host with reset: true that doesn't answer.
	Force bool
	// APIOnly leaves the hosts alone.
	APIOnly bool
	// MaxChanges refuses a plan that reaches more Nodes. Nil is no bound.
	MaxChanges *int

	resetting bool
}

type builder struct {
	Plan
	Options
	cluster  *config.Cluster
	observed Observed
	index    Index

	// all holds every host, in scope or not, since any of them may own a Node.
	all         Hosts
	controllers Hosts
	owners      map[string]*Host
	// unmatched is why a host has no Node.
	unmatched map[*Host]error
	// used are the patterns of the limit that matched.
	used map[string]bool
}

// Build plans an apply.
func Build(cluster *config.Cluster, observed Observed, options Options) *Plan {
	b := newBuilder(cluster, observed, options)
	founder := b.founder()
	if founder == nil && observed.NodesErr != nil {
		b.Refused = true
		b.Failures = append(b.Failures, Failure{Phase: "observe", Err: observed.NodesErr})
		return &b.Plan
	}
	for _, host := range b.Hosts {
		b.planLife(host, host == founder)
	}
	// With no first controller there is nothing for the others to join.
	b.Refused = b.Refused || founder != nil && founder.Action != Init
	b.preflight()
	b.planNodes()
	b.checkGroups()
	b.checkLimit()
	b.checkReach()
	return &b.Plan
}

func newBuilder(cluster *config.Cluster, observed Observed, options Options) *builder {
	b := &builder{
		Options: options, cluster: cluster, observed: observed, index: NewIndex(observed.Nodes),
		owners: map[string]*Host{}, unmatched: map[*Host]error{}, used: map[string]bool{},
	}
	for _, declared := range cluster.Hosts {
		host := &Host{Host: declared, Facts: observed.Hosts[declared]}
		b.all = append(b.all, host)
		if host.Role.IsController() {
			b.controllers = append(b.controllers, host)
		}
		b.match(host)
		if !b.takes(declared, host.Node) {
			continue
		}
		b.Hosts = append(b.Hosts, host)
		if facts := host.Facts; facts != nil && !facts.Known() && (!options.Force || !host.Reset && !options.resetting) {
			b.failUnknown(host)
		}
	}
	return b
}

func (b *builder) failUnknown(host *Host) {
	failure := *host.Facts.Failure
	if host.Reset || b.resetting {
		failure.Err = fmt.Errorf("%w; if the machine is gone for good, --force goes on without reaching it", failure.Err)
	}
	b.Failures = append(b.Failures, failure)
	host.Held = true
}

func (b *builder) takes(host *config.Host, node *corev1.Node) bool {
	if len(b.Limit) == 0 {
		return true
	}
	patterns := b.Limit.matching(b.cluster, host, node)
	for _, pattern := range patterns {
		b.used[pattern] = true
	}
	return len(patterns) > 0
}

// block fails a host and keeps the run off it and its Node.
func (b *builder) block(host *Host, err error) {
	b.fail(HostSubject(host.Host), err)
	host.Held = true
	host.Action = Keep
}

func (b *builder) checkReach() {
	if reach := b.Reach(); b.MaxChanges != nil && reach > *b.MaxChanges {
		b.Refuse("", fmt.Errorf("it changes %s, and --max-changes allows %d", Count(reach, "Node"), *b.MaxChanges))
	}
}

func (b *builder) checkLimit() {
	for _, pattern := range b.Limit {
		if !b.used[pattern] {
			b.Refuse("", fmt.Errorf("--limit %s matches no host, Node or group", pattern))
		}
	}
}
