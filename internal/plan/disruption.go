package plan

import (
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// DisruptionKey marks a Node that nodectl has cordoned or tainted for a while, and says which.
const DisruptionKey = config.OwnPrefix + "disruption"

// Upgrade moves the host to a new version, and brings its other settings into effect too.
type Upgrade struct {
	// First marks the first controller to be upgraded, which also upgrades the cluster's shared parts.
	First bool
	drain Drain
}

func (u Upgrade) spec(h *Host) Spec {
	spec := h.disruption("upgrade", line(Update, "upgrade %s -> %s", h.Running(), h.Version).asking("upgrades %s"), func(s Setting) bool { return !s.AfterUpgrade })
	spec.Endangers, spec.Undoable = "upgrade", h.isController()
	if spec.Drain = u.drain; u.First {
		spec.Lines = append(spec.Lines, line("", "go first, and upgrade the cluster's shared parts"))
	}
	return spec
}

// Restart brings changed settings into effect. It drains nothing, since pods keep running.
type Restart struct {
	// UnitsOnly leaves Kubernetes running, and restarts only the units that changed files name.
	UnitsOnly bool
}

func (r Restart) spec(h *Host) Spec {
	spec := h.disruption("restart", line(Update, "restart").asking("restarts %s"), func(s Setting) bool { return s.AfterUpgrade || !Has[Upgrade](h) })
	if spec.Undoable = true; r.UnitsOnly {
		spec.Lines = spec.Lines[1:]
	}
	// Each distribution has "etcd" in the names of etcd's settings.
	if slices.ContainsFunc(h.Facts.Settings, func(s Setting) bool { return strings.Contains(s.Name, "etcd") }) {
		spec.Endangers = "reconfiguration"
	}
	return spec
}

// RestartUploads returns the files that the host gets with its restart or upgrade.
func (h *Host) RestartUploads() []Upload {
	return filter(h.Facts.StaleFiles, func(u Upload) bool { return u.Restarts })
}

// Uncordon finishes a disruption that was interrupted while the Node was cordoned.
type Uncordon struct{}

func (Uncordon) spec(*Host) Spec {
	return Spec{Kind: "uncordon", Main: true, Lines: []Line{line(Update, "uncordon, after an interrupted run")}, Unasked: true, Disrupts: true, KeepsSettings: true}
}

// disruption is the spec of a step that stops the host's services and starts them with the file's settings.
func (h *Host) disruption(kind string, text Line, applies func(Setting) bool) Spec {
	spec := Spec{Kind: kind, Main: true, Lines: append([]Line{text}, h.unitLines()...), Starts: true, Essential: true, Disrupts: true}
	for _, upload := range filter(h.RestartUploads(), func(Upload) bool { return !Has[Upgrade](h) }) {
		spec.Lines = append(spec.Lines, upload.spec(h).Lines...)
	}
	for _, setting := range filter(h.Facts.Settings, applies) {
		spec.Lines = append(spec.Lines, setting.line(h))
	}
	if h.isController() {
		spec.CheckEtcd = func(etcd Etcd) error { return etcd.CanRestart(h) }
	}
	return spec
}

// Drain says how a Node is emptied. The zero value leaves its pods alone.
type Drain struct {
	// Options are set where the Node is cordoned and its pods are evicted.
	Options *config.Drain
	// Taint is set where the Node carries one meanwhile.
	Taint *Change
}

func (d Drain) lines() []Line {
	var lines []Line
	if d.Taint != nil {
		lines = append(lines, line(Update, "taint its Node with %s meanwhile", d.Taint.With(d.Taint.New)))
	}
	if d.Options != nil {
		lines = append(lines, line(Update, "drain its Node"))
	}
	return lines
}

// drain is empty for a host that has no pods, or whose pods have nowhere else to go.
func (b *builder) drain(host *Host) (drain Drain) {
	options := &b.cluster.Options
	if host.Node == nil || host.Lost() || host.Role == config.Single {
		return drain
	}
	if options.Drain.Enabled {
		drain.Options = &options.Drain
	}
	if evict := options.EvictTaint; evict.Enabled && (!host.isController() || evict.ControllerWorkers) {
		key, value, _ := config.ParseTaint(evict.Taint + ":" + evict.Effect) // The loader has checked it.
		drain.Taint = &Change{Key: key, Op: Add, New: value}
	}
	return drain
}

// disrupted reports whether the host is down or cordoned already. It goes first, since the others may have to wait for it.
func (h *Host) disrupted() bool {
	return h.renewsFirst() || h.Facts.Known() && h.Facts.Down || Has[Rebooted](h) || h.Node != nil && h.Node.Annotations[DisruptionKey] != ""
}

// planDisruption must see the hosts in the order in which they roll, to tell which is upgraded first.
func (b *builder) planDisruption(host *Host) {
	phase := host.byRole(RollControllers, RollWorkers)
	upgrade, err := b.needsUpgrade(host)
	switch {
	case err != nil:
		b.Refuse(HostSubject(host.Host), err)
	case upgrade:
		host.Version = b.snapshot.Version
		first := host.isController() && !b.controllers.Any(func(h *Host) bool { return Has[Upgrade](h) || h.isMember() && h.Running() == host.Version })
		b.planStage(host)
		host.hook(phase, "upgrade.before", host.Hooks.Upgrade.Before)
		host.planUpgradeCheck(phase, first)
		host.add(phase, Upgrade{first, b.drain(host)})
		// An upgrade gives the host the stored settings, which may be older than those it had.
		if len(b.snapshot.Stored.Settings) > 0 || slices.ContainsFunc(host.Facts.Settings, func(s Setting) bool { return s.AfterUpgrade }) {
			host.add(phase, Restart{})
		}
		host.hook(phase, "upgrade.after", host.Hooks.Upgrade.After)
	case len(host.Facts.Settings)+len(host.RestartUploads())+len(host.Facts.Units) > 0:
		host.add(StageHosts, Stage{})
		host.add(phase, Restart{UnitsOnly: host.restartsUnitsOnly()})
	case host.Node != nil && host.Node.Annotations[DisruptionKey] != "":
		host.add(phase, Uncordon{})
	}
}
