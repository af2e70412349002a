package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodectl/nodectl/config"
)

const (
	// maxSkew is how many minor versions a kubelet may be behind the API server.
	maxSkew = 3
	// etcdFullPercent is the share of its quota at which etcd's database is reported.
	etcdFullPercent = 80
)

// Assess returns what needs attention in the plan's hosts and Nodes, other than drift. The snapshot must have the hosts' health.
func Assess(p *Plan, snapshot Snapshot) []Notice {
	var problems []Notice
	away := p.Controllers.Where((*Host).InMaintenance)
	if snapshot.NodesErr == nil { // Otherwise that error has the causes.
		problems = slices.DeleteFunc(Diagnose(p.cluster, snapshot), func(cause Notice) bool {
			return away.Any(func(h *Host) bool { return HostSubject(h.Host) == cause.Subject })
		})
	}
	add := func(subject string, messages ...string) {
		for _, message := range messages {
			problems = append(problems, Notice{subject, message})
		}
	}
	etcd, _ := Etcd{Members: snapshot.EtcdMembers(p.cluster)}.withoutMaintenance(away)
	for _, member := range etcd.Members {
		if !member.Healthy {
			add("", "the etcd member "+member.String()+" is not known to be healthy")
		}
	}
	versions := map[string]bool{}
	for _, host := range p.Hosts.Where(func(h *Host) bool { return h.isMember() && !h.InMaintenance() }) {
		add(HostSubject(host.Host), host.problems(snapshot.Health[host.Host])...)
		if host.Facts.Controller && host.Running() != "" {
			versions[host.Running()] = true
		}
	}
	if len(versions) > 1 {
		add("", "the controllers run different versions")
	}
	for _, n := range p.Nodes {
		if n.Host == nil || !n.Host.Maintenance {
			add(NodeSubject(n.Name), nodeProblems(n.Node, snapshot.ServerVersion)...)
		}
	}
	return problems
}

// EtcdMembers returns etcd's members as the one with the newest data lists them. One is healthy if it answered, and has a leader.
func (s Snapshot) EtcdMembers(cluster *config.Cluster) []EtcdMember {
	working := s.controlPlane(cluster).withEtcd(PartWorking)
	if len(working) == 0 {
		return nil
	}
	members := slices.Clone(working.newest().health.Etcd.Members)
	for i, member := range members {
		members[i].Healthy = slices.ContainsFunc(working, func(c examined) bool { return c.health.Etcd.ID == member.ID && c.health.Etcd.Leader != "" })
	}
	return members
}

// problems leaves out what [Diagnose] reports.
func (h *Host) problems(health *Health) (problems []string) {
	facts := h.Facts
	for _, kind := range []CertificateKind{ControlPlaneCertificate, Authority, KubeletCertificate} {
		due := filter(facts.Certificates.Of(kind), func(c Certificate) bool { return c.Due(facts.Clock) })
		if len(due) > 0 && (!h.isController() || !due[0].Expired(facts.Clock)) {
			problems = append(problems, fmt.Sprintf("the certificate %s %s", due[0].Name, due[0].Expiry(facts.Clock)))
		}
	}
	if health == nil {
		return problems
	}
	if health.WantsReboot != nil && *health.WantsReboot {
		problems = append(problems, "the system wants a reboot")
	}
	if len(health.Disks) == 0 {
		return append(problems, fmt.Sprintf("its health is unknown: %v", cmp.Or(health.Err, errors.New("df gave no answer"))))
	}
	for _, disk := range health.Disks {
		if full := disk.full(); full && !h.isController() || !full && disk.UsedPercent >= lowPercent {
			problems = append(problems, disk.String())
		}
	}
	if health.Service.State == PartStopped && !h.isController() {
		problems = append(problems, health.Service.Name+" is not running")
	}
	if etcd := health.Etcd; etcd != nil && etcd.State == PartUnknown {
		problems = append(problems, etcd.describe("couldn't be asked"))
	} else if etcd != nil && etcd.Quota > 0 && 100*etcd.Size >= etcdFullPercent*etcd.Quota {
		problems = append(problems, fmt.Sprintf("etcd's database uses %s of its quota of %s", Bytes(etcd.Size), Bytes(etcd.Quota)))
	}
	return problems
}

func nodeProblems(node *corev1.Node, serverVersion string) (problems []string) {
	if !Ready(node) {
		problems = append(problems, "not Ready")
	}
	if node.Spec.Unschedulable {
		problems = append(problems, "cordoned "+Cordon(node).Words())
	}
	switch behind := MinorsBehind(node, serverVersion); {
	case behind == nil:
	case *behind < 0:
		problems = append(problems, "its kubelet is newer than the API server, "+serverVersion)
	case *behind > maxSkew:
		problems = append(problems, fmt.Sprintf("its kubelet is more than %d minor versions behind the API server, %s", maxSkew, serverVersion))
	}
	return problems
}

// MinorsBehind returns how many minor versions a Node's kubelet is behind the API server, or nil if that is unknown.
func MinorsBehind(node *corev1.Node, serverVersion string) *int {
	kubelet, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion)
	server, serverErr := version.ParseGeneric(serverVersion)
	if err != nil || serverErr != nil {
		return nil
	}
	return new(int(server.Minor()) - int(kubelet.Minor()))
}

// CordonReason says why a Node is cordoned.
type CordonReason string

// The reasons.
const (
	CordonedForMaintenance CordonReason = "maintenance"
	CordonedByRun          CordonReason = "nodectl"
	CordonedByOthers       CordonReason = "other"
)

// Cordon returns why a Node is cordoned, or nothing if it isn't.
func Cordon(node *corev1.Node) CordonReason {
	switch {
	case !node.Spec.Unschedulable:
		return ""
	case node.Annotations[MaintenanceKey] != "":
		return CordonedForMaintenance
	case slices.Contains(strings.Fields(node.Annotations[DisruptionKey]), CordonWord):
		return CordonedByRun
	}
	return CordonedByOthers
}

// Words completes the sentence "It is cordoned ...".
func (r CordonReason) Words() string {
	return map[CordonReason]string{
		CordonedForMaintenance: "for maintenance",
		CordonedByRun:          "by a run of nodectl that hasn't finished",
		CordonedByOthers:       "by someone else, so nodectl leaves it so",
	}[r]
}
