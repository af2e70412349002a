package phase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
)

// shortManifestWait bounds the wait for a kind or a webhook in a run that starts nothing that could bring it.
const shortManifestWait = 30 * time.Second

// Manifests is the part of the Kubernetes API that changes objects of any kind.
type Manifests interface {
	Apply(context.Context, plan.Manifest) error
	Delete(context.Context, plan.Manifest) error
	EditRecord(context.Context, plan.RecordEdit) error
}

// lateManifests are the objects that wait for something, such as their kind or a webhook. They are tried again while the run goes on,
// and not only at its end, because the Nodes may need one of them to become Ready.
type lateManifests struct {
	waiting []lateManifest
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
}

type lateManifest struct {
	subject string
	result  chan error
}

// stop ends the tries, and returns when none is under way.
func (l *lateManifests) stop() {
	if l.cancel != nil {
		l.cancel(context.Canceled)
	}
	l.running.Wait()
}

// applyManifests records the objects before it applies them, so that a run that is interrupted leaves none unrecorded.
func (r *run) applyManifests(ctx context.Context) error {
	if len(r.plan.Manifests) == 0 {
		return nil
	}
	api, err := r.cluster.Manifests()
	if err != nil {
		return err
	}
	if err := r.editRecords(ctx, api); err != nil {
		r.fail(plan.Failure{Err: err})
		return nil
	}
	var background context.Context
	background, r.late.cancel = context.WithCancelCause(ctx)
	r.fail(each(ctx, r.batch(1, goOn), r.manifests(plan.Manifest.Applies), plan.ManifestSubject, func(m plan.Manifest) error {
		subject, err := plan.ManifestSubject(m), api.Apply(ctx, m)
		if !errors.Is(err, plan.ErrNotYet) {
			return r.finish(subject, err)
		}
		r.Log.Debugf("%s: %v", subject, err)
		late := lateManifest{subject, make(chan error, 1)}
		r.late.waiting = append(r.late.waiting, late)
		r.late.running.Go(func() { late.result <- r.finish(subject, applyAgain(background, api, m, err)) })
		return nil
	})...)
	return nil
}

// editRecords lets someone who has no rights to the records apply objects all the same.
func (r *run) editRecords(ctx context.Context, api Manifests) error {
	recordOnly := r.manifests(func(m plan.Manifest) bool { return m.RecordOnly })
	for i, edit := range r.plan.RecordEdits {
		err := api.EditRecord(ctx, edit)
		if kube.Forbidden(err) && i == 0 && len(recordOnly) == 0 {
			r.notice("", fmt.Sprintf("--prune won't know of new objects: %v", err))
			return nil
		}
		if err != nil {
			return err
		}
	}
	for _, m := range recordOnly {
		_ = r.finish(plan.ManifestSubject(m), nil)
	}
	return nil
}

// applyAgain tries until all that the object needs is there, or ctx ends.
func applyAgain(ctx context.Context, api Manifests, m plan.Manifest, last error) error {
	for backoff := await.Quick(); backoff.Pause(ctx) == nil; {
		switch err := api.Apply(ctx, m); {
		case err != nil && ctx.Err() != nil:
		case errors.Is(err, plan.ErrNotYet):
			last = err
		default:
			return err
		}
	}
	return fmt.Errorf("%w: %w", context.Cause(ctx), last)
}

// awaitManifests waits for the objects that are still being tried, now that the Nodes are Ready.
func (r *run) awaitManifests(ctx context.Context) error {
	if len(r.late.waiting) == 0 {
		return nil
	}
	timeout := r.WaitTimeout
	if !r.plan.StartsWorkloads() {
		timeout = min(timeout, shortManifestWait)
	}
	defer time.AfterFunc(timeout, func() { r.late.cancel(fmt.Errorf("gave up after %s", timeout)) }).Stop()
	subject := func(late lateManifest) string { return late.subject }
	r.fail(each(ctx, r.batch(0, goOn), r.late.waiting, subject, func(late lateManifest) error { return <-late.result })...)
	return nil
}

// pruneManifests deletes nothing unless all other objects were applied, because one of them may replace a leftover.
func (r *run) pruneManifests(ctx context.Context) error {
	deleted := r.plan.Pruned()
	undone := func(m plan.Manifest) bool { return !m.Deletes() && !r.outcome.Done[plan.ManifestSubject(m)] }
	if len(deleted) == 0 || len(r.manifests(undone)) > 0 {
		return nil
	}
	api, err := r.cluster.Manifests()
	if err != nil {
		return err
	}
	failures := each(ctx, r.batch(1, goOn), deleted, plan.ManifestSubject, func(m plan.Manifest) error {
		return r.finish(plan.ManifestSubject(m), api.Delete(ctx, m))
	})
	if r.fail(failures...); len(failures) > 0 {
		return nil
	}
	if err := api.EditRecord(ctx, r.plan.ForgetPruned()); err != nil {
		r.fail(plan.Failure{Err: err})
	}
	return nil
}

func (r *run) manifests(keep func(plan.Manifest) bool) []plan.Manifest {
	return slices.DeleteFunc(slices.Clone(r.plan.Manifests), func(m plan.Manifest) bool { return !keep(m) })
}
