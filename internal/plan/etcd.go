package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// Etcd is the control plane's own etcd. It has no members where the cluster keeps its data elsewhere.
type Etcd struct {
	Members []EtcdMember
	// Err is why the members are unknown.
	Err error
}

// EtcdMember is one voting or learning member.
type EtcdMember struct {
	ID      string
	Name    string
	Address string
	Healthy bool
}

// MemberOf returns the member that runs, or ran, on a host.
func (e Etcd) MemberOf(host *config.Host, facts *Facts) (EtcdMember, bool) {
	addresses := addressesOf(host, facts)
	i := slices.IndexFunc(e.Members, func(m EtcdMember) bool { return m.Address != "" && slices.Contains(addresses, m.Address) })
	if i < 0 {
		// One of that name that works, at another address, is another machine's.
		i = slices.IndexFunc(e.Members, func(m EtcdMember) bool { return !m.Healthy && strings.EqualFold(m.Name, NodeName(host, facts)) })
	}
	if i < 0 {
		return EtcdMember{}, false
	}
	return e.Members[i], true
}

func addressesOf(host *config.Host, facts *Facts) []string {
	if facts.Known() {
		return facts.Addresses
	}
	return []string{host.Address(), host.PrivateAddress}
}

// CanLose refuses a removal after which the healthy members would be no majority.
func (e Etcd) CanLose(leaving ...EtcdMember) error {
	if e.Err != nil || len(leaving) == 0 {
		return e.Err
	}
	rest := filter(e.Members, func(m EtcdMember) bool { return !slices.Contains(leaving, m) })
	if sick := unhealthy(rest); 2*len(sick) >= len(rest) && len(sick) > 0 {
		return fmt.Errorf("etcd would lose its quorum: of the %s that would be left, %s not healthy", Count(len(rest), "member"), are(sick))
	}
	return nil
}

// CanRestart allows a controller's restart where every member is healthy, or where it is down and its own member is out already.
func (e Etcd) CanRestart(h *Host) error {
	if own, found := e.MemberOf(h.Host, h.Facts); h.Facts.Down && (e.Err != nil || found && !own.Healthy) {
		return nil
	}
	return e.Healthy()
}

// Healthy returns an error unless every member is.
func (e Etcd) Healthy() error {
	if sick := unhealthy(e.Members); len(sick) > 0 {
		return fmt.Errorf("etcd member %s not healthy", are(sick))
	}
	return e.Err
}

func unhealthy(members []EtcdMember) []string {
	var sick []string
	for _, member := range members {
		if !member.Healthy {
			sick = append(sick, member.Address)
		}
	}
	return sick
}

func are(names []string) string {
	if len(names) == 1 {
		return names[0] + " is"
	}
	return strings.Join(names, ", ") + " are"
}
