package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodectl/nodectl/config"
)

// examined is a controller, with what it said about itself. Its health is never nil.
type examined struct {
	*config.Host
	facts  *Facts
	health *Health
}

// controlPlane is the file's controllers, and any other host that runs a control plane.
type controlPlane []examined

func (s Snapshot) controlPlane(cluster *config.Cluster) controlPlane {
	var all controlPlane
	for _, host := range cluster.Hosts {
		if facts := s.Hosts[host]; host.Role.IsController() || facts.Known() && facts.Controller {
			all = append(all, examined{host, facts, cmp.Or(s.Health[host], &Health{})})
		}
	}
	return all
}

// Diagnose returns what the controllers show to be wrong with the control plane, each with what helps.
// It gives causes, and leaves out what only follows from them.
func Diagnose(cluster *config.Cluster, snapshot Snapshot) []Notice {
	controllers := snapshot.controlPlane(cluster)
	quorum := controllers.lostQuorum()
	var causes []Notice
	if quorum != "" {
		causes = append(causes, Notice{Message: quorum})
	}
	for _, alarm := range controllers.alarms() {
		causes = append(causes, Notice{Message: alarmAdvice(alarm)})
	}
	for _, c := range controllers {
		if cause := cmp.Or(c.certificateCause(cluster), c.diskCause(), c.partCause(len(causes) > 0 && causes[0].Subject == "")); cause != "" {
			causes = append(causes, Notice{HostSubject(c.Host), cause})
		}
	}
	return causes
}

// Explain returns the causes as one error, or nil if there are none. Hosts with the same cause share a line.
func Explain(causes []Notice) error {
	var messages []string
	subjects := map[string][]string{}
	for _, cause := range causes {
		if subjects[cause.Message] == nil {
			messages = append(messages, cause.Message)
		}
		subjects[cause.Message] = append(subjects[cause.Message], cause.Subject)
	}
	if len(messages) == 0 {
		return nil
	}
	for i, message := range messages {
		if subjects[message][0] != "" {
			messages[i] = strings.Join(subjects[message], ", ") + ": " + message
		}
	}
	return fmt.Errorf("the API doesn't work, and the controllers show why:\n%s", strings.Join(messages, "\n"))
}

func (cs controlPlane) withEtcd(states ...PartState) controlPlane {
	return filter(cs, func(c examined) bool { return c.health.Etcd != nil && slices.Contains(states, c.health.Etcd.State) })
}

// newest returns the controller whose etcd has the newest data. cs must not be empty.
func (cs controlPlane) newest() examined {
	return slices.MaxFunc(cs, func(a, b examined) int { return cmp.Compare(a.health.Etcd.Index, b.health.Etcd.Index) })
}

// lostQuorum describes an etcd without a leader. It advises a restore only where too few members are left to elect one.
func (cs controlPlane) lostQuorum() string {
	running, stopped := cs.withEtcd(PartWorking, PartFailing), cs.withEtcd(PartStopped)
	if len(running)+len(stopped) == 0 || slices.ContainsFunc(running, func(c examined) bool { return c.health.Etcd.Leader != "" }) {
		return ""
	}
	survivor := slices.Concat(running, stopped).newest()
	// An etcd that starts without a quorum answers nobody, and then only the file tells how many members there are.
	total := cmp.Or(len(survivor.health.Etcd.Members), len(cs))
	unknown := len(cs.withEtcd(PartUnknown)) + len(filter(cs, func(c examined) bool { return c.health.Err != nil }))
	switch {
	case 2*len(cs.withEtcd(PartWorking)) > total:
		return "etcd has no leader, although most of its members run: check that the controllers reach each other on port 2380"
	case 2*(len(running)+unknown) > total, len(running) == 0 && 2*len(stopped) > total:
		return "" // Each controller has its own cause.
	}
	var missing []string
	for _, c := range cs {
		if !slices.Contains(running, c) {
			missing = append(missing, c.Name)
		}
	}
	return fmt.Sprintf("etcd has lost its quorum: it runs on %d of %s. Bring back %s. If they are gone for good, run: nodectl restore --from-host %s",
		len(running), Count(total, "controller"), cmp.Or(strings.Join(missing, ", "), "the others"), survivor.Name)
}

func (cs controlPlane) alarms() []string {
	var alarms []string
	for _, c := range cs.withEtcd(PartWorking) {
		alarms = append(alarms, c.health.Etcd.Alarms...)
	}
	slices.Sort(alarms)
	return slices.Compact(alarms)
}

func alarmAdvice(alarm string) string {
	if alarm == "NOSPACE" {
		return "etcd has the alarm NOSPACE: its database has reached its quota, and takes no writes. Run etcdctl compact, defrag and alarm disarm, or raise quota-backend-bytes"
	}
	return "etcd has the alarm " + alarm + ": replace the damaged member, or run: nodectl restore FILE"
}

func (c examined) certificateCause(cluster *config.Cluster) string {
	if !c.facts.Known() {
		return ""
	}
	now := c.facts.Clock
	if expired := c.facts.expired(Authority); len(expired) > 0 {
		return fmt.Sprintf("the CA certificate %s %s. Replace the CA as the distribution's manual describes", expired[0].Name, expired[0].Expiry(now))
	}
	if expired := c.facts.expired(ControlPlaneCertificate, KubeletCertificate); len(expired) > 0 {
		advice := "To renew, run: nodectl apply"
		if left := expired.leftToUser(cluster); len(left) > 0 {
			advice = "Renew by hand: " + strings.Join(left.names(), ", ")
		}
		return fmt.Sprintf("the certificate %s %s. %s", expired[0].Name, expired[0].Expiry(now), advice)
	}
	if slices.ContainsFunc(c.facts.Certificates.Of(Authority), func(ca Certificate) bool { return now.Before(ca.Issued) }) {
		return "its clock says " + now.UTC().Format(time.DateOnly) + ", which is before its certificates were made: correct the clock"
	}
	return ""
}

func (c examined) diskCause() string {
	if i := slices.IndexFunc(c.health.Disks, Disk.full); i >= 0 {
		return c.health.Disks[i].String() + ": make room there"
	}
	return ""
}

// partCause names the first part that is down, in the order in which they need each other.
// If etcd as a whole is known to be broken, that explains an etcd or API server that doesn't work.
func (c examined) partCause(etcdIsBroken bool) string {
	switch h := c.health; {
	case h.Service.State == PartStopped:
		return h.Service.describe("is not running. Start it with: systemctl start " + h.Service.Name)
	case h.Etcd != nil && h.Etcd.State == PartStopped:
		return h.Etcd.describe("is not running")
	case etcdIsBroken:
	case h.Etcd != nil && h.Etcd.State == PartFailing:
		return h.Etcd.describe("doesn't answer")
	case h.API != nil && h.API.State == PartStopped:
		return h.API.describe("doesn't stay up. Correct what its log names; nodectl report collects more")
	case h.API != nil && h.API.State == PartFailing:
		return h.API.describe("is not ready")
	}
	return ""
}

func (p Part) describe(problem string) string {
	return strings.TrimSpace(p.Name + " " + problem + "\n" + p.Detail)
}
