package phase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nodectl/nodectl/internal/archive"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// Datastore works on one controller's copy of the cluster's data.
type Datastore interface {
	Backup(ctx context.Context, to io.Writer) error
	SaveSnapshot(ctx context.Context, before string) (path string, err error)
	DeleteUpgradeCopies(context.Context) error

	// Stage readies a restore, and uploads the backup if there is one. It returns the address of the host's etcd for its peers.
	Stage(context.Context, *archive.File) (peer string, err error)
	PutAPIFiles(ctx context.Context, backup *archive.File, paths map[string]string) error
	Stop(ctx context.Context, keepData bool) error
	// StartAlone starts the only member of etcd, with the staged backup's data or else with its own.
	StartAlone(ctx context.Context, fromBackup bool) (time.Time, error)
	StartLearner(context.Context, host.EtcdLearner) (time.Time, error)
	// AwaitAPI waits until the control plane that was started serves.
	AwaitAPI(context.Context) error

	AddLearner(ctx context.Context, peer string) (host.EtcdLearner, error)
	Promote(context.Context, host.EtcdLearner) error
}

func (r *run) datastore(h *plan.Host) Datastore { return r.cluster.Datastore(h.Host) }

func (r *run) sendBackup(ctx context.Context, h *plan.Host) error {
	return r.SaveBackup(func(to io.Writer) error { return r.datastore(h).Backup(ctx, to) })
}

func (r *run) saveSnapshot(ctx context.Context, h *plan.Host, task plan.SaveSnapshot) error {
	path, err := r.datastore(h).SaveSnapshot(ctx, task.Before)
	if err != nil {
		return fmt.Errorf("the %s didn't begin, because no snapshot could be saved: %w", task.Before, err)
	}
	r.notice(hostSubject(h), fmt.Sprintf("has a snapshot from before the %s in %s: to go back to it, copy it here as root and run nodectl restore FILE", task.Before, path))
	return nil
}

func (r *run) stageRestore(ctx context.Context, h *plan.Host, task plan.StageRestore) (err error) {
	var backup *archive.File
	if task.Backup != nil {
		backup = r.Backup
	}
	_, err = r.datastore(h).Stage(ctx, backup)
	return err
}

func (r *run) stopControlPlane(ctx context.Context, h *plan.Host, keepData bool) error {
	r.cluster.DropController(h.Host)
	r.hosts[h].serves = false
	return r.datastore(h).Stop(ctx, keepData)
}

func (r *run) startAlone(ctx context.Context, h *plan.Host, fromBackup bool) (err error) {
	if r.hosts[h].started, err = r.datastore(h).StartAlone(ctx, fromBackup); err != nil {
		return err
	}
	return r.awaitController(ctx, h)
}

func (r *run) awaitController(ctx context.Context, h *plan.Host) error {
	if err := r.datastore(h).AwaitAPI(ctx); err != nil {
		return err
	}
	r.hosts[h].serves = true
	if err := r.cluster.AddController(h.Host); err != nil {
		return err
	}
	return r.awaitAPI(ctx)
}

// rejoin adds the controller as a learner, which has no vote. So etcd keeps its quorum if the controller doesn't come up.
func (r *run) rejoin(ctx context.Context, h *plan.Host, task plan.Rejoin) error {
	peer, err := r.datastore(h).Stage(ctx, nil)
	if err == nil {
		err = r.leaveEtcd(ctx, h, task.Member)
	}
	if err == nil {
		err = r.stopControlPlane(ctx, h, false)
	}
	if err != nil {
		return err
	}
	var learner host.EtcdLearner
	err = r.throughController(ctx, func(member Datastore) (err error) {
		learner, err = member.AddLearner(ctx, peer)
		return err
	})
	if err != nil {
		return err
	}
	if r.hosts[h].started, err = r.datastore(h).StartLearner(ctx, learner); err != nil {
		return err
	}
	if err := r.throughController(ctx, func(member Datastore) error { return member.Promote(ctx, learner) }); err != nil {
		return err
	}
	return r.awaitController(ctx, h)
}

// throughController tries a change to etcd's members on each controller until it is made. etcd refuses for a few seconds after any other.
func (r *run) throughController(ctx context.Context, change func(Datastore) error) error {
	return r.poll(ctx, func() error {
		failures := []error{errors.New("no controller could change etcd's members")}
		for _, controller := range r.controllers() {
			err := change(r.datastore(controller))
			if err == nil {
				return nil
			}
			failures = append(failures, fmt.Errorf("%s: %w", controller.Name, err))
		}
		return errors.Join(failures...)
	})
}

func (r *run) reconnect(ctx context.Context, h *plan.Host) (err error) {
	r.hosts[h].started, err = r.host(h).RestartKubelet(ctx)
	return err
}

func (r *run) deleteNodes(ctx context.Context, task plan.DeleteNodes) error {
	nodes, err := r.cluster.API().Nodes(ctx)
	for _, node := range nodes {
		if task.Deletes(node) {
			err = errors.Join(err, r.cluster.API().DeleteNode(ctx, node))
		}
	}
	return err
}

func (r *run) patchRestoredNodes(ctx context.Context, task plan.PatchNodes) error {
	nodes, err := r.cluster.API().Nodes(ctx)
	if err != nil {
		return err
	}
	restored := task.Plan(nodes)
	if r.fail(restored.Failures...); restored.Refused {
		return errors.New("the restored Nodes were left as they are: run apply")
	}
	for _, n := range restored.Changed() {
		if _, err := r.cluster.API().Converge(ctx, n); err != nil {
			r.fail(plan.Failure{Subject: plan.NodeSubject(n.Name), Err: err})
		}
	}
	return nil
}
