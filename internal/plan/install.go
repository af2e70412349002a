package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Clear takes away what an earlier install of the host left.
type Clear struct {
	// Member is the host's old etcd member, if it has one.
	Member *EtcdMember
	// Wipe is set where an install failed halfway.
	Wipe bool
}

func (c Clear) spec(h *Host) Spec {
	spec := Spec{Kind: "clear", Unasked: true}
	if c.Member != nil {
		text := c.Member.removal()
		// A member at the host's own address has lost its data already. One that only has its name may be a machine that is off.
		if !slices.Contains(h.addresses(), c.Member.Address) {
			text = text.asking("removes the old etcd member of %s")
		}
		spec.Lines, spec.CheckEtcd = []Line{text}, c.Member.canLeave
	}
	if c.Wipe {
		spec.Lines = append(spec.Lines, line(Delete, "wipe what a failed install left").asking("wipes a failed install from %s"))
	}
	return spec
}

// Init starts a new cluster on the host.
type Init struct {
	// Backup, if set, is what the cluster starts from.
	Backup *Backup
	// unseen are the hosts that may still belong to an earlier cluster.
	unseen Hosts
}

func (i Init) spec(h *Host) Spec {
	lines := []Line{line(Add, "start a new cluster as %s %s", h.Role, h.Version)}
	if i.Backup != nil {
		lines = append(lines, i.Backup.lines()...)
	}
	if len(i.unseen) > 0 {
		lines = append(lines, line("", "may still be in an earlier cluster: %s", i.unseen).
			asking("starts a new cluster on %s, although other hosts may still be in an earlier one"))
	}
	return Spec{Kind: "init", Main: true, Lines: append(lines, h.installLines()...), Unasked: true, Starts: true, Essential: true}
}

// Join installs the host into the running cluster.
type Join struct {
	// resumes is set where a failed join goes on. Its etcd member may be unhealthy until then.
	resumes bool
}

func (j Join) spec(h *Host) Spec {
	lines := append([]Line{line(Add, "join as %s %s", h.Role, h.Version)}, h.installLines()...)
	spec := Spec{Kind: "join", Main: true, Lines: lines, Unasked: true, Starts: true}
	if h.isController() && !j.resumes {
		spec.CheckEtcd = Etcd.Healthy
	}
	return spec
}

// installLines are the side effects of an install that need consent.
func (h *Host) installLines() []Line {
	lines := slices.Concat(h.systemLines(), h.registryLines(), h.Facts.Images.lines(), h.unitLines())
	for _, path := range h.Facts.Overwrites {
		lines = append(lines, line(Update, "change %s, which nodectl didn't write", path).asking("changes someone else's files on %s"))
	}
	if h.Facts.RestartsRuntime {
		lines = append(lines, line(Update, "reconfigure and restart containerd, which runs other containers").asking("restarts the container runtime of %s"))
	}
	if h.ReplacesNode() {
		lines = append(lines, line(Delete, "delete the Ready Node that has its name and machine ID").asking("replaces the Ready Node of %s"))
	}
	return lines
}

// ReplacesNode reports whether an install would take the place of a Ready Node: the host's own from a moment ago, or a clone's.
func (h *Host) ReplacesNode() bool { return !h.isMember() && h.Node != nil && Ready(h.Node) }

// needsInstall reports whether the host was seen to be outside the cluster, and should be in it.
func (b *builder) needsInstall(host *Host) bool {
	return b.provisions() && !host.Reset && host.Facts.Known() && !host.isMember()
}

func (h *Host) mayBeInCluster() bool { return !h.Facts.Known() || h.Facts.State > HalfInitialised }

// firstController returns the controller that starts a new cluster. It is nil unless every controller is known to be in none.
func (b *builder) firstController() *Host {
	candidates := b.controllers.Where(b.needsInstall)
	if len(candidates) == 0 || b.controllers.Any((*Host).mayBeInCluster) {
		return nil
	}
	first := slices.MaxFunc(candidates, func(x, y *Host) int { return cmp.Compare(x.Facts.State, y.Facts.State) })
	switch members := b.all.Where((*Host).isMember); {
	case b.snapshot.NodesErr == nil:
		b.Refuse("", errors.New("no controller in the file is in a cluster, but the kubeconfig reaches one: leave the kubeconfig out to start a new cluster, or list that cluster's controllers"))
	case !slices.Contains(b.Hosts, first):
		b.Refuse(HostSubject(first.Host), errors.New("there is no cluster yet, and --limit leaves out the controller that would start it"))
	case len(members) > 0:
		b.Refuse("", fmt.Errorf("no new cluster is started, because one still has %s", members))
	}
	return first
}

func (b *builder) planInstall(host *Host) error {
	if err := b.unmatched[host]; err != nil {
		return err
	}
	if host.ReplacesNode() && otherMachine(host.Node, host.Facts) {
		return fmt.Errorf("another machine is Ready as Node %s: give this host another hostname or, if it was re-imaged, run again in a minute when the Node is NotReady", host.NodeName)
	}
	if err := b.planClear(host); err != nil {
		return err
	}
	host.Version, host.SetAside = b.snapshot.Version, b.oldCNIConfigs(host)
	b.planStage(host)
	b.planPreparation(host)
	for _, err := range host.Facts.Blocking(BlocksApply) {
		b.refuseHost(host, err)
	}
	phase, task := host.byRole(JoinControllers, JoinNodes), Task(Join{resumes: host.Facts.State != Empty && !Has[Clear](host)})
	if host == b.first {
		phase, task = Initialise, Init{b.Backup, b.all.Where(func(h *Host) bool { return h.mayBeInCluster() && b.Backup == nil })}
	}
	host.hook(phase, "install.before", host.Hooks.Install.Before)
	host.add(phase, task)
	return b.planAdmission(host)
}

// planClear wipes a failed install, and takes the old member of a re-imaged controller out of etcd.
func (b *builder) planClear(host *Host) (err error) {
	facts := host.Facts
	// A backup can't be restored over an install that has begun.
	step := Clear{Wipe: facts.WipesFirst || host == b.first && b.Backup != nil && facts.State != Empty}
	if step.Wipe {
		if err := host.checkWipe(); err != nil {
			return err
		}
	}
	if step.Wipe || host.isController() && facts.State == Empty {
		step.Member, err = b.leavingMember(host)
	}
	if err == nil && (step.Wipe || step.Member != nil) {
		host.add(ClearOldInstalls, step)
	}
	return err
}

// planStage refuses the whole plan where the host can't take new programs.
func (b *builder) planStage(host *Host) {
	host.add(StageHosts, Stage{})
	for _, err := range host.Facts.Blocking(BlocksInstall) {
		b.refuseHost(host, err)
	}
}
