package phase

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"github.com/nodectl/nodectl/internal/plan"
)

// Progress shows work as it happens. Its methods are called from many goroutines.
type Progress interface {
	Begin(title string, total int)
	Working(subject string)
	// Waiting says what the work on a subject waits for now.
	Waiting(subject, what string)
	Finished(subject string, err error)
	End()
}

// Reporter is where work is shown and logged.
type Reporter struct {
	Progress Progress
	Log      logrus.FieldLogger
}

// batch is the same work on many subjects.
type batch struct {
	Reporter
	title string
	// window is how many are under way at once. The next starts as soon as any ends. Zero is all.
	window    int
	onFailure onFailure
}

// each does the work for every item, and returns the failures. An interruption is not the failure of any item.
func each[T any](ctx context.Context, b batch, items []T, subjectOf func(T) string, work func(T) error) (failures []plan.Failure) {
	if len(items) == 0 {
		return nil
	}
	b.Progress.Begin(b.title, len(items))
	defer b.Progress.End()
	var (
		group   errgroup.Group
		mu      sync.Mutex
		stopped atomic.Bool
	)
	if b.window > 0 {
		group.SetLimit(b.window)
	}
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil || stopped.Load() {
				return nil
			}
			subject := subjectOf(item)
			b.Log.Debugf("%s: %s", b.title, subject)
			b.Progress.Working(subject)
			err := work(item)
			b.Progress.Finished(subject, err)
			if err != nil && ctx.Err() == nil {
				stopped.Store(b.onFailure != goOn)
				mu.Lock()
				defer mu.Unlock()
				failures = append(failures, plan.Failure{Subject: subject, Phase: b.title, Err: err})
			}
			return nil
		})
	}
	_ = group.Wait() // The work's errors are in failures.
	return failures
}
