package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Etcd is the control plane's own etcd. With no members and no error, the cluster keeps its data elsewhere.
type Etcd struct {
	Members []EtcdMember
	// Err is why the members are unknown, or why they have no quorum.
	Err error
}

// EtcdMember is one voting or learning member.
type EtcdMember struct {
	ID      string
	Name    string
	Address string
	Healthy bool
}

func (m EtcdMember) String() string { return m.Name + " at " + m.Address }

func (m EtcdMember) removal() Line { return line(Delete, "remove the etcd member %s", m) }

func (m EtcdMember) canLeave(e Etcd) error { return e.CanLose(m) }

// Lists reports whether etcd has the member.
func (e Etcd) Lists(member EtcdMember) bool {
	return slices.ContainsFunc(e.Members, func(m EtcdMember) bool { return m.ID == member.ID })
}

// HealthyOn reports whether a healthy member runs on the host.
func (e Etcd) HealthyOn(h *Host) bool {
	return slices.ContainsFunc(e.Members, func(m EtcdMember) bool { return m.Healthy && h.runs(m) })
}

// CanLose refuses a removal after which the healthy members would be no majority.
func (e Etcd) CanLose(leaving ...EtcdMember) error {
	if e.Err != nil || len(leaving) == 0 {
		return e.Err
	}
	rest := filter(e.Members, func(m EtcdMember) bool { return !Etcd{Members: leaving}.Lists(m) })
	if len(rest) == 0 {
		return errors.New("etcd would have no member left")
	}
	if sick := unhealthy(rest); 2*len(sick) >= len(rest) {
		return fmt.Errorf("etcd would lose its quorum: of the %s that would be left, %s not healthy", Count(len(rest), "member"), are(sick))
	}
	return nil
}

// CanRestart allows a controller's restart where the controller is down and so can't make things worse. Otherwise every
// member must be healthy, except those in maintenance, and etcd must keep its quorum without those.
func (e Etcd) CanRestart(h *Host) error {
	if h.Facts.Down && !slices.ContainsFunc(e.Members, func(m EtcdMember) bool { return m.Healthy && h.mayRun(m) }) {
		return nil
	}
	rest, away := e.withoutMaintenance(h.peersAway)
	return errors.Join(checkSpare(len(e.Members), len(away)), rest.Healthy())
}

// Healthy returns an error unless every member is healthy.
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
