package plan

import (
	"fmt"
	"slices"

	"github.com/nodectl/nodectl/config"
)

// builder is a plan under construction, with the hosts matched to their Nodes.
type builder struct {
	Plan
	Options
	snapshot Snapshot
	index    Index
	scope    scope

	// all holds every host, in scope or not, since any of them may own a Node.
	all         Hosts
	controllers Hosts
	// reference is the first controller that is in a cluster. That cluster is the file's.
	reference *Host
	// first is the controller that starts a new cluster, if there is to be one.
	first          *Host
	joining        Hosts
	leavingMembers []EtcdMember
	// readyHostLeaves is set where a host whose Node is Ready is to be removed.
	readyHostLeaves bool

	owners map[string]*Host
	// unmatched is why a host has no Node.
	unmatched map[*Host]error
	// used are the patterns of the limit that matched.
	used map[string]bool
}

func newBuilder(cluster *config.Cluster, snapshot Snapshot, options Options) *builder {
	b := &builder{
		cluster: cluster, limited: len(options.Limit) > 0,
		Options: options, snapshot: snapshot, index: NewIndex(snapshot.Nodes), scope: options.Limit.scope(cluster, snapshot.Nodes),
		owners: map[string]*Host{}, unmatched: map[*Host]error{}, used: map[string]bool{},
	}
	for _, declared := range cluster.Hosts {
		host := &Host{Host: declared, Facts: snapshot.Hosts[declared], cluster: cluster}
		if host.InMaintenance() && !b.Reset && !host.isMember() {
			host.Facts = nil // It may be off, or be getting a new system.
		}
		b.all = append(b.all, host)
		b.match(host)
		if !b.takes(declared, host.Node) {
			continue
		}
		b.Hosts = append(b.Hosts, host)
		if leaves := host.Reset || b.Reset; host.Facts != nil && !host.Facts.Known() && (!leaves || !b.Force) {
			b.failUnreachable(host, leaves)
		}
	}
	b.controllers = b.all.Where((*Host).isController)
	for _, host := range b.controllers {
		host.peersAway = b.controllers.Where((*Host).InMaintenance)
	}
	if at := slices.IndexFunc(b.controllers, (*Host).tellsCluster); at >= 0 {
		b.reference = b.controllers[at]
	}
	return b
}

func (b *builder) provisions() bool { return b.cluster.Provisions() && !b.APIOnly }

func (b *builder) failUnreachable(host *Host, leaves bool) {
	failure := *host.Facts.Failure
	if leaves {
		failure.Err = fmt.Errorf("%w; if the machine is gone for good, --force removes an unreachable host without wiping it", failure.Err)
	}
	b.Failures, host.blocked = append(b.Failures, failure), true
}

// block fails a host, and keeps the run away from it and its Node.
func (b *builder) block(host *Host, err error) {
	b.fail(HostSubject(host.Host), err)
	host.blocked, host.Steps, host.Flags, host.Keys = true, nil, nil, nil
}

func (b *builder) checkReach() {
	if b.MaxChanges != nil && b.Reach() > *b.MaxChanges {
		b.Refuse("", fmt.Errorf("it changes %s, and --max-changes allows %d", Count(b.Reach(), "Node"), *b.MaxChanges))
	}
}
