package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/version"
)

// planRestore puts a backup on one controller, and joins the others to that one. It reads no Node, since the backup replaces them all.
func (b *builder) planRestore() {
	if err := b.chooseRestoreHost(); err != nil {
		b.Refuse("", err)
		return
	}
	// The age is not in a step, since it would change the plan's ID.
	b.notice("", "the backup is %s old", duration.HumanDuration(max(0, b.Backup.Age)))
	b.checkBackupFits()
	b.checkControllersStop()
	b.planEach(b.Hosts, b.planRestoredHost)
	if b.Refused = b.Refused || b.controllers.Any(func(h *Host) bool { return h.blocked && h.Facts.Known() }); b.Refused {
		return
	}
	b.first.add(DeleteOldNodes, b.oldNodes())
	b.first.add(PatchRestoredNodes, PatchNodes{b.cluster, b.snapshot.Hosts})
	if !b.Force {
		b.planSnapshot()
	}
	b.planEndpoint()
	b.preflight()
	b.planManifests()
	for _, host := range b.Hosts {
		b.planRoutineHooks(host)
	}
}

// chooseRestoreHost sets the first controller. It prefers one that is installed, and so has the cluster's keys and settings.
func (b *builder) chooseRestoreHost() error {
	if !b.provisions() || !b.Replace && b.controllers.Any((*Host).mayBeInCluster) {
		return errors.New("--restore-from starts a new cluster, so the file must install a distribution and all its controllers must be empty: " +
			"to replace a cluster's data, or to finish an interrupted restore, run nodectl restore; if the backup is restored already, leave the flag out")
	}
	candidates := b.Hosts.Where(func(h *Host) bool { return h.isController() && h.Facts.Known() && !h.Reset })
	if len(candidates) == 0 {
		return errors.New("no controller that the backup could be restored on has answered")
	}
	b.first = candidates.first(func(h *Host) bool { return h.Facts.State == HalfInitialised }).
		first(func(h *Host) bool { return !h.Maintenance }).first((*Host).isMember)[0]
	return nil
}

// checkBackupFits refuses a backup that is another cluster's, or that these controllers couldn't use.
func (b *builder) checkBackupFits() {
	backup, first := b.Backup, b.first
	refuse := func(format string, args ...any) {
		b.Refuse("", fmt.Errorf("backup %s: %w", backup.Path, fmt.Errorf(format, args...)))
	}
	others := b.all.Where(func(h *Host) bool { return h.tellsCluster() && h.Facts.ClusterID != backup.ClusterID })
	switch local := first.Facts.Data.Store == LocalEtcd; {
	case backup.Distro != b.cluster.Distro():
		refuse("it is of a %s cluster, and the file is for %s", backup.Distro, b.cluster.Distro())
	case len(others) > 0:
		refuse("it is of another cluster than the one that has %s", others)
	case first.isMember() && !first.tellsCluster():
		refuse("controller %s has no CA certificate, so it may be in another cluster: put that file back, or re-image the host", first.Name)
	case !backup.HasDatabase:
		refuse("it holds only keys and settings, because the cluster kept its data elsewhere: restore that datastore with its own tools, and unpack the keys with tar")
	case local != backup.HasEtcd:
		refuse("its database is not of the kind that controller %s uses", first.Name)
	case !local && first.isMember():
		refuse("only etcd can be restored in a running cluster: run nodectl reset first")
	case !first.isMember() && !backup.HasCAKey:
		refuse("it lacks the CA's key, so it can't give new controllers their certificates")
	}
	running := b.snapshot.Version
	if first.isMember() {
		running = cmp.Or(first.Facts.ControlPlaneVersion, first.Facts.Version, running)
	}
	if err := checkBackupVersion(backup.Version, running); err != nil {
		refuse("%w", err)
	}
}

// checkBackupVersion allows the versions that an upgrade would: the backup's own minor version, and the next.
func checkBackupVersion(saved, running string) error {
	if saved == "" || running == "" {
		return nil
	}
	from, err := version.ParseGeneric(saved)
	if err != nil {
		return err
	}
	to, err := version.ParseGeneric(running)
	if err == nil && (to.Major() != from.Major() || to.Minor() < from.Minor() || to.Minor() > from.Minor()+1) {
		return fmt.Errorf("it is from %s, and %s can't use its data: restore it on controllers of v%d.%d", saved, running, from.Major(), from.Minor())
	}
	return err
}

// checkControllersStop refuses a restore beside a controller that it can't stop, which would go on serving the old data.
func (b *builder) checkControllersStop() {
	for _, member := range b.snapshot.Etcd.Members {
		if host := b.hostOf(member); member.Healthy && (host == nil || !host.Facts.Known()) {
			b.Refuse("", fmt.Errorf("the etcd member %s still runs, on a host that is not in the file or didn't answer: reach that host, or switch it off", member))
		}
	}
	silent := b.controllers.Where(func(h *Host) bool { return !h.Facts.Known() })
	if len(silent) > 0 && !b.Force {
		b.Refuse("", fmt.Errorf("%s may still have the old data: reach every controller or, if it is gone for good, pass --force", silent))
		return
	}
	b.excuse(silent, "didn't answer, and must stay off or be re-imaged, or else it serves the old data")
}

func (b *builder) planRestoredHost(host *Host) error {
	if !host.Facts.Known() {
		return nil
	}
	if err := b.blocker(host); err != nil {
		b.Refused = true
		return err
	}
	switch {
	case host.RunsControlPlane():
		b.planControllerRestore(host)
	case host.Reset || host.Maintenance && host != b.first:
		return nil
	case host.isMember():
		host.add(JoinNodes, Reconnect{})
	default:
		if err := b.planInstall(host); err != nil {
			return err
		}
		b.planUploads(host)
	}
	if host.Reset {
		return nil
	}
	if host == b.first {
		host.add(StageHosts, StageRestore{Backup: b.Backup, asks: b.Replace && !host.isMember()})
	}
	if host.isMember() {
		b.planReturn(host)
	}
	if host.isController() {
		return b.planAPIFiles(host)
	}
	return nil
}

// planControllerRestore plans a controller that is installed. One that is to leave is only stopped.
func (b *builder) planControllerRestore(host *Host) {
	host.add(StopControllers, StopControlPlane{})
	switch {
	case host == b.first:
		host.add(Initialise, RestoreEtcd{b.Backup})
	case !host.Reset:
		host.add(StageHosts, StageRestore{})
		host.add(RejoinControllers, Rejoin{})
	}
}

// planReturn waits for the Node of a host that lived on.
func (b *builder) planReturn(host *Host) {
	if !host.Facts.Nodeless && !host.Maintenance && b.cluster.Options.Wait.Enabled {
		host.add(WaitUntilReady, AwaitReady{})
	}
	if host.joinInterrupted() || !host.Facts.Data.Stopped && len(host.Facts.Settings)+len(host.Facts.StaleFiles) > 0 {
		b.notice(HostSubject(host.Host), "differs from the file in ways that a restore leaves alone: run apply afterwards")
	}
}

func (b *builder) planAPIFiles(host *Host) error {
	paths := map[string]string{}
	for _, flag := range b.Backup.APIFiles {
		switch path := host.Facts.Data.APIFiles[flag]; {
		case path != "":
			paths[flag] = path
		case flag == EncryptionFlag:
			return fmt.Errorf("the backup's data is encrypted at rest, and this API server wouldn't read the keys: give it --%s", flag)
		}
	}
	if len(paths) > 0 {
		host.add(StopControllers, RestoreAPIFiles{paths})
	}
	return nil
}

func (b *builder) oldNodes() DeleteNodes {
	var step DeleteNodes
	for _, host := range b.all {
		if name := NodeName(host.Host, host.Facts); Has[Join](host) {
			step.replaced = append(step.replaced, name)
		} else {
			step.kept = append(step.kept, name)
		}
	}
	slices.Sort(step.replaced)
	return step
}

// lines say which backup is restored, and what that loses.
func (k *Backup) lines() []Line {
	return []Line{
		line(Update, "restore the cluster from %s, a backup of %s", k.Path, cmp.Or(k.Version, "an unknown version")),
		line(Delete, "lose every change to the cluster since %s", k.Created.UTC().Format(time.RFC3339)),
	}
}
