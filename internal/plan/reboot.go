package plan

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
)

// RebootOptions are the choices of a run that reboots hosts.
type RebootOptions struct {
	// Run is a command to run on each host between its drain and its reboot.
	Run string
	// IfNeeded reboots only the hosts whose system asks for it.
	IfNeeded bool
	// OwnBootID is that of the machine on which nodectl runs.
	OwnBootID string
}

// Boot is what a host says about its reboots.
type Boot struct {
	// ID changes with every boot.
	ID string
	// Needed says whether the system asks for a reboot. It is nil where the system can't tell.
	Needed *bool
	// Note is empty unless nodectl rebooted the host in the last few days.
	Note RebootNote
	// Err is why nothing else is known.
	Err error
}

// RebootNote is what a run writes on a host just before its reboot. A round is one pass over the hosts, which
// may take several runs. It is open until all of them are back.
type RebootNote struct {
	Round string
	// Job is a digest of the round's options. A run with other options starts a new round.
	Job string
	// From is the boot ID from before the reboot. It is no boot's ID where the host turned out to need none.
	From string
	Open bool
}

// Reboot runs the user's command, if any, and reboots the host.
type Reboot struct {
	Run string
	// IfNeeded skips the reboot unless the system asks for one after the command.
	IfNeeded bool
	Note     RebootNote
	drain    Drain
}

func (r Reboot) spec(h *Host) Spec {
	spec := Spec{Kind: "reboot", Main: true, Drain: r.drain, Essential: true, Disrupts: true, KeepsSettings: true}
	if r.Run != "" {
		spec.Lines = append(spec.Lines, line(Update, "run the --run command as root"))
	}
	text := "reboot"
	if r.IfNeeded {
		text = "reboot, if the system then asks for it"
	}
	spec.Lines = append(spec.Lines, line(Update, "%s", text).asking("reboots %s"))
	if h.RunsControlPlane() {
		spec.CheckEtcd = func(etcd Etcd) error { return etcd.CanRestart(h) }
	}
	return spec
}

// Rebooted waits for a host that an interrupted run has rebooted.
type Rebooted struct{ BootID string }

func (Rebooted) spec(*Host) Spec {
	text := line("", "check that it is back: an interrupted run has already done its reboot")
	return Spec{Kind: "rebooted", Main: true, Lines: []Line{text}, Unasked: true, Disrupts: true, KeepsSettings: true}
}

// CloseRound notes on a host that all hosts are back, so that the next run starts a new round.
type CloseRound struct{}

func (CloseRound) spec(*Host) Spec {
	return Spec{Kind: "close-round", Lines: []Line{line("", "note when all hosts are back")}, Unasked: true, Light: true, Routine: true}
}

// planReboot plans a round of reboots, or the rest of an open one.
func (b *builder) planReboot() {
	if b.snapshot.NodesErr != nil {
		b.Refuse("", b.snapshot.NodesErr)
		return
	}
	b.checkOneCluster()
	if len(b.Failures) > 0 {
		b.notice("", "nothing is rebooted until every host passes: if one is still booting, run again when it is up, or else leave it out with --limit '!NAME'")
	}
	hosts := b.Hosts.Where(func(h *Host) bool { return !h.Reset && !h.Maintenance })
	for _, host := range b.Hosts.Where(func(h *Host) bool { return !slices.Contains(hosts, h) }) {
		b.notice(HostSubject(host.Host), "is not rebooted, because it has maintenance: true or reset: true")
	}
	job := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%t %s", b.Reboot.IfNeeded, b.Reboot.Run)))
	var open []string
	for _, host := range hosts {
		if note := b.snapshot.Boots[host.Host].Note; note.Open && note.Job == job {
			open = append(open, note.Round)
		}
	}
	b.planEach(hosts, func(host *Host) error {
		if err := b.checkReboot(host); err != nil || !b.checkNode(host) {
			return err
		}
		// The earlier round is part of the name, because a host that needs no reboot keeps its boot ID.
		round := b.snapshot.Boots[hosts[0].Host].ID + "+" + b.snapshot.Boots[hosts[0].Host].Note.digest()
		return b.planHostReboot(host, RebootNote{Round: cmp.Or(cmp.Or(open...), round), Job: job, Open: true}, open)
	})
	b.checkControllersReady()
	b.Refused = b.Refused || len(b.Failures) > 0
}

func (n RebootNote) digest() string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(n.Round))) }

func (b *builder) checkReboot(host *Host) error {
	boot := b.snapshot.Boots[host.Host]
	switch {
	case !host.Reachable():
		return errors.New("it has no transport: give it one, or leave it out with --limit")
	case boot.Err != nil:
		return boot.Err
	case boot.ID == "":
		return errors.New("its boot ID is unknown")
	case host.Localhost || boot.ID == b.Reboot.OwnBootID:
		return errors.New("nodectl runs on this machine, so nothing would finish its reboot: leave it out with --limit, and reboot it from another machine")
	case b.needsInstall(host):
		return errors.New("it is not in the cluster: join it with apply, or leave it out with --limit")
	case !host.isController() && (host.Facts.Controller || host.Node != nil && isControlPlane(host.Node)):
		return errors.New("it runs a control plane, which the file doesn't say: correct `role`")
	case b.Reboot.IfNeeded && boot.Needed == nil:
		return errors.New("its system doesn't say whether it needs a reboot: leave out --if-needed")
	}
	return b.blocker(host)
}

func (b *builder) planHostReboot(host *Host, note RebootNote, openRounds []string) error {
	boot, phase := b.snapshot.Boots[host.Host], host.byRole(RollControllers, RollWorkers)
	switch note.From = boot.ID; {
	case slices.Contains(openRounds, boot.Note.Round) && boot.Note.From != boot.ID:
		host.add(phase, Rebooted{boot.ID})
	case b.Reboot.Run != "" || !b.Reboot.IfNeeded || *boot.Needed:
		host.add(phase, Reboot{b.Reboot.Run, b.Reboot.IfNeeded && b.Reboot.Run != "", note, b.drain(host)})
	case host.Node != nil && host.Node.Annotations[DisruptionKey] != "":
		host.add(phase, Uncordon{})
		return nil
	default:
		return nil
	}
	host.add(FinishReboots, CloseRound{})
	return nil
}

// checkControllersReady is the health gate for controllers whose etcd nodectl can't ask.
func (b *builder) checkControllersReady() {
	if !b.Hosts.Any(func(h *Host) bool {
		return h.isController() && Has[Reboot](h) && !h.RunsControlPlane() && !h.notReady()
	}) {
		return
	}
	for _, node := range b.snapshot.Nodes {
		host := b.owners[node.Name]
		if isControlPlane(node) && (host != nil && host.InMaintenance() || !Ready(node) && (host == nil || !Has[Rebooted](host))) {
			b.Refuse(NodeSubject(node.Name), errors.New("this controller is not Ready or is in maintenance, so the reboot of another could stop the API"))
		}
	}
}
