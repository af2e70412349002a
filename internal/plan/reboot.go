package plan

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"
)

// turnLasts is how long a host's turn in an unfinished round counts. After that, a run is taken for a new job, and not for
// the rest of the old one: a reboot too many does less harm than a patch that is left out.
const turnLasts = 72 * time.Hour

// RebootOptions are the choices of a run that reboots hosts.
type RebootOptions struct {
	// Run is a command to run on each host between its drain and its reboot.
	Run string
	// IfNeeded reboots only the hosts whose system asks for it.
	IfNeeded bool
	// NewRound is a random name for the round, unless the run finishes an earlier one.
	NewRound string
	// OwnBootID is that of the machine on which nodectl runs.
	OwnBootID string
}

// job is a digest of what the run does to each host.
func (o RebootOptions) job() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%t %s", o.IfNeeded, o.Run)))
}

// Boot is what a host says about its reboots.
type Boot struct {
	// ID changes with every boot.
	ID string
	// Now is the time by the host's clock.
	Now time.Time
	// Last is the host's latest turn, if it has had one.
	Last Turn
}

// Turn is the note that a run writes on a host just before its reboot. A round gives each host one turn, and
// may take several runs.
type Turn struct {
	Round string `id:"-"`
	// Job is a digest of the round's options. A run with other options starts a new round.
	Job string
	// From is the boot ID from before the reboot. It is no boot's ID where the host turned out to need none.
	From string
	// At is by the host's clock.
	At time.Time
	// Open is set until all hosts of the round are back.
	Open bool
}

// recent reports whether the host's latest turn was for this job, and still counts.
func (b Boot) recent(job string) bool {
	return b.Last.Job == job && b.Now.Sub(b.Last.At).Abs() < turnLasts
}

// Reboot runs the user's command, if any, and reboots the host.
type Reboot struct {
	Run string
	// IfNeeded skips the reboot unless the system asks for one after the command.
	IfNeeded bool
	Turn     Turn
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

// Rebooted waits for a host that has had its turn in an earlier run.
type Rebooted struct {
	BootID string
	at     time.Time
}

func (r Rebooted) spec(*Host) Spec {
	text := line("", "check that it is back: it had its turn at %s", r.at.UTC().Format("2006-01-02 15:04 MST"))
	return Spec{Kind: "rebooted", Main: true, Lines: []Line{text}, Unasked: true, Disrupts: true, KeepsSettings: true}
}

// CloseRound notes on a host that all hosts are back, so that the next run starts a new round.
type CloseRound struct{}

func (CloseRound) spec(*Host) Spec {
	return Spec{Kind: "close-round", Lines: []Line{line("", "note the end of the round, once all hosts are back")}, Unasked: true, Light: true, Routine: true}
}

// planReboot plans a round of reboots, or the rest of an open one.
func (b *builder) planReboot() {
	if b.snapshot.NodesErr != nil {
		b.Refuse("", b.snapshot.NodesErr)
		return
	}
	b.checkOneCluster()
	skipped := func(h *Host) bool { return h.Reset || h.Maintenance }
	for _, host := range b.Hosts.Where(skipped) {
		b.notice(HostSubject(host.Host), "is not rebooted, because it has maintenance: true or reset: true")
	}
	hosts := b.Hosts.Where(func(h *Host) bool { return !skipped(h) })
	open := b.openRounds(hosts)
	b.planEach(hosts, func(host *Host) error {
		if err := b.checkReboot(host); err != nil || !b.checkNode(host) {
			return err
		}
		b.planTurn(host, open)
		return nil
	})
	b.checkControllersReady()
	if len(b.Failures) > 0 {
		b.Refused = true
		b.notice("", "nothing is rebooted until every host passes: if one is still booting, run again when it is up, or else leave it out with --limit '!NAME'")
	} else if done := hosts.Where(Has[Rebooted]); len(done) > 0 {
		b.notice("", "this run finishes an earlier one, and doesn't reboot %s again; the next run starts a new round", done)
	}
}

// openRounds returns the unfinished rounds of this job that the hosts know of.
func (b *builder) openRounds(hosts Hosts) (rounds []string) {
	for _, host := range hosts {
		if health := b.snapshot.Health[host.Host]; health != nil && health.Boot.Last.Open && health.Boot.recent(b.Reboot.job()) {
			rounds = append(rounds, health.Boot.Last.Round)
		}
	}
	return rounds
}

func (b *builder) checkReboot(host *Host) error {
	switch health := b.snapshot.Health[host.Host]; {
	case health == nil:
		return errors.New("it has no transport: give it one, or leave it out with --limit")
	case health.Err != nil:
		return fmt.Errorf("reading its boot ID: %w", health.Err)
	case health.Boot.ID == "":
		return errors.New("its boot ID is unknown")
	case host.Localhost || health.Boot.ID == b.Reboot.OwnBootID:
		return errors.New("nodectl runs on this machine, so nothing would finish its reboot: leave it out with --limit, and reboot it from another machine")
	case b.needsInstall(host):
		return errors.New("it is not in the cluster: join it with apply, or leave it out with --limit")
	case host.Facts.Data.Stopped:
		return errors.New("a restore has stopped its control plane: finish that first")
	case !host.isController() && (host.Facts.Controller || host.Node != nil && isControlPlane(host.Node)):
		return errors.New("it runs a control plane, which the file doesn't say: correct `role`")
	case b.Reboot.IfNeeded && health.WantsReboot == nil:
		return errors.New("its system doesn't say whether it needs a reboot: leave out --if-needed")
	}
	return b.blocker(host)
}

// planTurn spares a host that has had its turn in an open round, unless its system has asked for another reboot since.
func (b *builder) planTurn(host *Host, openRounds []string) {
	health, options, phase := b.snapshot.Health[host.Host], b.Reboot, host.byRole(RollControllers, RollWorkers)
	boot, wanted := health.Boot, health.WantsReboot != nil && *health.WantsReboot
	switch {
	case slices.Contains(openRounds, boot.Last.Round) && boot.recent(options.job()) && boot.Last.From != boot.ID && !wanted:
		host.add(phase, Rebooted{boot.ID, boot.Last.At})
		host.add(FinishReboots, CloseRound{})
	case options.Run != "" || !options.IfNeeded || wanted:
		turn := Turn{Round: cmp.Or(cmp.Or(openRounds...), options.NewRound), Job: options.job(), From: boot.ID}
		host.add(phase, Reboot{options.Run, options.IfNeeded && options.Run != "", turn, b.drain(host)})
		host.add(FinishReboots, CloseRound{})
	case host.Node != nil && host.Node.Annotations[DisruptionKey] != "":
		host.add(phase, Uncordon{})
	}
}

// checkControllersReady is the health gate for controllers whose etcd nodectl can't ask.
func (b *builder) checkControllersReady() {
	unchecked := func(h *Host) bool {
		return h.isController() && Has[Reboot](h) && !h.RunsControlPlane() && !h.notReady()
	}
	if !b.Hosts.Any(unchecked) {
		return
	}
	for _, node := range filter(b.snapshot.Nodes, isControlPlane) {
		host := b.owners[node.Name]
		away, awaited := host != nil && host.InMaintenance(), host != nil && Has[Rebooted](host)
		if away || !Ready(node) && !awaited {
			b.Refuse(NodeSubject(node.Name), errors.New("this controller is not Ready or is in maintenance, so the reboot of another could stop the API"))
		}
	}
}
