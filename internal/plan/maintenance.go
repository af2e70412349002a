package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

const (
	// MaintenanceKey marks a Node that is in maintenance. It holds the file's name, and then the words of [DisruptionKey].
	MaintenanceKey = config.OwnPrefix + "maintenance"
	// CordonWord is the word for a cordon that nodectl set. Other words name its taints.
	CordonWord  = "cordon"
	drainedWord = "drained"
	filePrefix  = "file="
)

// InMaintenance reports whether the file takes the host out of service for a while.
func (h *Host) InMaintenance() bool { return h.Maintenance && !h.Reset }

// StartMaintenance empties a Node, and keeps it cordoned after the run.
type StartMaintenance struct {
	file  string
	drain Drain
}

func (s StartMaintenance) spec(*Host) Spec {
	text := line(Update, "keep its Node cordoned for maintenance").asking("puts %s into maintenance")
	return Spec{Kind: "maintenance", Main: true, Lines: []Line{text}, Drain: s.drain}
}

// Edit returns the Node in maintenance. What the drain noted moves to the maintenance annotation, so that no other run lifts it.
func (s StartMaintenance) Edit(node *corev1.Node) (*corev1.Node, error) {
	words := strings.Fields(node.Annotations[MaintenanceKey] + " " + node.Annotations[DisruptionKey])
	words = filter(words, func(word string) bool { return word != drainedWord && !strings.HasPrefix(word, filePrefix) })
	if !node.Spec.Unschedulable {
		words = append(words, CordonWord)
	}
	if s.drain.Options != nil && Ready(node) {
		words = append(words, drainedWord)
	}
	slices.Sort(words)
	after := With(node)
	delete(after.Annotations, DisruptionKey)
	after.Annotations[MaintenanceKey] = strings.Join(append([]string{filePrefix + s.file}, slices.Compact(words)...), " ")
	after.Spec.Unschedulable = true
	return after, nil
}

// EndMaintenance waits until the Node is Ready, and lifts the cordon unless someone else set it.
type EndMaintenance struct{}

func (EndMaintenance) spec(h *Host) Spec {
	text := "end its maintenance, and uncordon its Node once it is Ready"
	if !hasWord(h.Node, CordonWord) {
		text = "end its maintenance, and keep the cordon that someone else set"
	}
	return Spec{Kind: "end-maintenance", Main: true, Lines: []Line{line(Update, "%s", text)}, Unasked: true}
}

// Lift returns the Node without the cordon and the taints that an annotation notes as nodectl's.
// It returns nil if the Node lacks that annotation.
func Lift(node *corev1.Node, annotation string) *corev1.Node {
	noted, present := node.Annotations[annotation]
	if !present {
		return nil
	}
	words, after := strings.Fields(noted), With(node)
	delete(after.Annotations, annotation)
	after.Spec.Unschedulable = node.Spec.Unschedulable && !slices.Contains(words, CordonWord)
	after.Spec.Taints = slices.DeleteFunc(after.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(words, taintKey(t).String()) })
	return after
}

func hasWord(node *corev1.Node, word string) bool {
	return slices.Contains(strings.Fields(node.Annotations[MaintenanceKey]), word)
}

// planMaintenance plans a host that is in maintenance. Nothing is installed or restarted on it.
func (b *builder) planMaintenance(host *Host) {
	if host.Facts.Known() || b.APIOnly || !host.Reachable() {
		b.notice(HostSubject(host.Host), "is in maintenance: changes to the host wait until that ends")
	} else {
		b.notice(HostSubject(host.Host), "is in maintenance, and is off or outside the cluster: changes to the host wait until that ends")
	}
	// A Node with no host may be this one's under another name.
	if errors.Is(b.unmatched[host], ErrNoNode) && len(b.owners) == len(b.snapshot.Nodes) || !b.checkNode(host) || host.Node == nil {
		return
	}
	step := StartMaintenance{file: b.cluster.Name}
	if options := &b.cluster.Options.Drain; options.Enabled && Ready(host.Node) && host.Role != config.Single {
		step.drain.Options = options
	}
	_, marked := host.Node.Annotations[MaintenanceKey]
	if !marked || !host.Node.Spec.Unschedulable || step.drain.Options != nil && !hasWord(host.Node, drainedWord) {
		host.add(BeginMaintenance, step)
	}
}

// planMaintenanceEnd ends only a maintenance that this file began, since other files may list the same host.
func (b *builder) planMaintenanceEnd(host *Host) error {
	switch {
	case host.Maintenance || host.Reset || host.Node == nil || host.Node.Annotations[MaintenanceKey] == "":
	case hasWord(host.Node, filePrefix+b.cluster.Name) || b.TakeOver != "" && hasWord(host.Node, filePrefix+b.TakeOver):
		host.add(FinishMaintenance, EndMaintenance{})
	default:
		b.notice(HostSubject(host.Host), "stays in maintenance, because another file began that (%s)", host.Node.Annotations[MaintenanceKey])
	}
	return nil
}

// withoutMaintenance returns the members that are on none of these hosts. Those that are count as down, since they may be switched off at any time.
func (e Etcd) withoutMaintenance(hosts Hosts) (rest Etcd, away []EtcdMember) {
	rest.Err = e.Err
	for _, member := range e.Members {
		if hosts.Any(func(h *Host) bool { return h.mayRun(member) }) {
			member.Healthy = false
			away = append(away, member)
		} else {
			rest.Members = append(rest.Members, member)
		}
	}
	return rest, away
}

// mayRun also goes by the Node, for a host that doesn't tell its own addresses.
func (h *Host) mayRun(member EtcdMember) bool {
	return h.runs(member) || strings.EqualFold(member.Name, h.NodeName) ||
		h.Node != nil && slices.ContainsFunc(h.Node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Address == member.Address })
}

// checkSpare returns an error if one more member can't go down while some are in maintenance.
func checkSpare(members, away int) error {
	if away > 0 && 2*(away+1) >= members {
		return fmt.Errorf("etcd would lose its quorum, because it has %s and %d in maintenance: end that first", Count(members, "member"), away)
	}
	return nil
}

// checkMaintenanceQuorum refuses to disrupt or remove controllers that etcd needs while others are in maintenance.
func (b *builder) checkMaintenanceQuorum() {
	away := b.controllers.Where((*Host).InMaintenance)
	if len(away) == 0 {
		return
	}
	rest, members := b.snapshot.Etcd.withoutMaintenance(away)
	rest.Members = append(rest.Members, members...)
	for _, host := range b.Hosts {
		var err error
		if host.AnyStep(func(s Step) bool { return s.Disrupts && s.CheckEtcd != nil }) && !host.Facts.Down {
			err = checkSpare(len(b.controllers.Where(func(h *Host) bool { return !h.Reset && !h.Installs() })), len(away))
		} else if host.isController() && Has[Remove](host) {
			err = rest.CanLose(b.leavingMembers...)
		}
		if err != nil {
			b.Refuse(HostSubject(host.Host), err)
		}
	}
	if 2*len(away) >= len(b.controllers) {
		b.notice("", "half or more of the controllers are in maintenance: the API stops if they are switched off")
	}
}
