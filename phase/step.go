package phase

import (
	"context"
	"errors"
	"fmt"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

// take takes a host through one step: check that it is safe, drain, act, wait until the host is back, and uncordon.
// The step's spec says which of those it needs. A Node whose host doesn't come back stays cordoned.
func (r *run) take(ctx context.Context, h *plan.Host, step plan.Step) error {
	if err := r.checkSafe(ctx, h, step); err != nil {
		return err
	}
	if step.Drain != (plan.Drain{}) {
		err := r.drain(ctx, h, step.Drain)
		if err == nil {
			err = r.checkSafe(ctx, h, step) // A drain can take minutes.
		}
		if err != nil {
			return errors.Join(err, r.uncordon(ctx, h))
		}
	}
	stop := r.showStep(ctx, h, step)
	err := r.act(ctx, h, step)
	if stop(); err == nil && step.Disrupts {
		err = r.awaitReturn(ctx, h)
	}
	if err != nil && step.Undoable {
		return r.undo(ctx, h, err)
	}
	if err != nil || !step.Disrupts {
		return err
	}
	if err := r.host(h).Lock(ctx); err != nil {
		return err
	}
	if !step.KeepsSettings {
		if err := r.host(h).FinishRestart(ctx); err != nil {
			return err
		}
	}
	return r.uncordon(ctx, h)
}

// act does the part of a step that is particular to its kind.
func (r *run) act(ctx context.Context, h *plan.Host, step plan.Step) error {
	switch task := step.Task.(type) {
	case plan.Hook:
		out, err := r.host(h).Hook(ctx, task.Point, task.Commands)
		r.logOutput(h, "hook "+task.Point, out)
		return err
	case plan.EditFlags:
		return r.host(h).EditFlags(ctx, h.Flags)
	case plan.Upload:
		return r.host(h).Upload(ctx, task)
	case plan.LoadImages:
		return r.host(h).LoadImages(ctx)
	case plan.SetEndpoint:
		return r.host(h).SetEndpoint(ctx, task)
	case plan.Stage:
		return r.host(h).Stage(ctx, distro.Job{Version: h.Version})
	case plan.Prepare:
		return r.host(h).Prepare(ctx)
	case plan.Clear:
		return r.clear(ctx, h, task)
	case plan.Init:
		return r.initialise(ctx, h, task)
	case plan.Join:
		return r.join(ctx, h)
	case plan.Admit:
		return r.admit(ctx, h, task.Planner)
	case plan.AwaitReady:
		return r.awaitReady(ctx, h)
	case plan.CheckUpgrade:
		return r.host(h).CheckUpgrade(ctx, distro.Job{Version: h.Version, First: task.First})
	case plan.Upgrade:
		return r.restart(ctx, h, distro.Job{Version: h.Version, First: task.First})
	case plan.Restart:
		return r.restart(ctx, h, distro.Job{UnitsOnly: task.UnitsOnly})
	case plan.Reboot:
		return r.reboot(ctx, h, step, task)
	case plan.Rebooted:
		r.hosts[h].bootID = task.BootID
		return nil
	case plan.CloseRound:
		return r.host(h).CloseRound(ctx)
	case plan.StartMaintenance:
		return r.editNode(ctx, h, task.Edit)
	case plan.EndMaintenance:
		return r.endMaintenance(ctx, h)
	case plan.Store:
		ctx, cancel := r.withTimeout(ctx)
		defer cancel()
		return r.cluster.StoreSettings(ctx)
	case plan.ReplaceExpired:
		return r.renew(ctx, h, distro.Renewal{Renewal: task.Renewal, NoWait: true})
	case plan.Renew:
		return r.renew(ctx, h, distro.Renewal{Renewal: task.Renewal})
	case plan.Uncordon:
		return nil // Every disruption ends with that.
	case plan.AwaitJoins:
		return r.requireJoined(task.Hosts)
	case plan.Remove:
		return r.remove(ctx, h, task)
	case plan.Wipe:
		return r.host(h).Wipe(ctx)
	case plan.SendBackup:
		return r.sendBackup(ctx, h)
	case plan.SaveSnapshot:
		return r.saveSnapshot(ctx, h, task)
	case plan.DeleteUpgradeCopies:
		return r.datastore(h).DeleteUpgradeCopies(ctx)
	case plan.StageRestore:
		return r.stageRestore(ctx, h, task)
	case plan.StopControlPlane:
		return r.stopControlPlane(ctx, h, task.KeepsData)
	case plan.RestoreAPIFiles:
		return r.datastore(h).PutAPIFiles(ctx, r.Backup, task.Paths)
	case plan.RestoreEtcd:
		return r.startAlone(ctx, h, true)
	case plan.RebuildEtcd:
		return r.startAlone(ctx, h, false)
	case plan.Rejoin:
		return r.rejoin(ctx, h, task)
	case plan.Reconnect:
		return r.reconnect(ctx, h)
	case plan.DeleteNodes:
		return r.deleteNodes(ctx, task)
	case plan.PatchNodes:
		return r.patchRestoredNodes(ctx, task)
	}
	return fmt.Errorf("no code runs the step %T", step.Task)
}

// checkSafe waits until etcd allows the step, and makes sure that the run still holds the locks that it needs.
// A lock whose connection was lost is taken again.
func (r *run) checkSafe(ctx context.Context, h *plan.Host, step plan.Step) error {
	if step.CheckEtcd != nil {
		if err := r.poll(ctx, func() error { return r.showing(h, "etcd", step.CheckEtcd(r.etcd(ctx, r.controllers()))) }); err != nil {
			return err
		}
	}
	if h.Facts.Known() {
		if err := r.host(h).Lock(ctx); err != nil {
			return err
		}
	}
	if step.CheckEtcd == nil {
		return nil
	}
	for _, controller := range r.controllers() {
		if err := r.host(controller).Lock(ctx); err != nil {
			return fmt.Errorf("the lock on controller %s: %w", controller.Name, err)
		}
	}
	return nil
}

func (r *run) restart(ctx context.Context, h *plan.Host, job distro.Job) (err error) {
	for _, upload := range h.RestartUploads() {
		if err := r.host(h).Upload(ctx, upload); err != nil {
			return err
		}
	}
	r.hosts[h].started, err = r.host(h).Restart(ctx, job)
	return err
}

// drain passes over a Node that is not Ready, since no kubelet would end its pods.
func (r *run) drain(ctx context.Context, h *plan.Host, drain plan.Drain) error {
	api := r.cluster.API()
	node, err := api.Node(ctx, h.NodeName)
	if err != nil || !plan.Ready(node) {
		return err
	}
	if _, err := api.Cordon(ctx, node, drain.Options != nil, drain.Taint); err != nil || drain.Options == nil {
		return err
	}
	return api.Drain(ctx, h.NodeName, *drain.Options, func(pods []string) {
		if len(pods) > 0 {
			r.waiting(h, fmt.Sprintf("the eviction of %s, such as %s", plan.Count(len(pods), "pod"), pods[0]))
		}
	})
}

func (r *run) uncordon(ctx context.Context, h *plan.Host) error {
	if h.Node == nil {
		return nil
	}
	node, err := r.cluster.API().Node(ctx, h.NodeName)
	if err == nil {
		_, err = r.cluster.API().Uncordon(ctx, node)
	}
	return err
}
