package remote

import (
	"context"
	"fmt"
	"time"

	"github.com/nodectl/nodectl/internal/await"
)

// within returns a context that ends with ctx or with life. Its cause is never
// ctx's own, which in a group of goroutines would be another host's failure.
func within(ctx, life context.Context) (context.Context, context.CancelFunc) {
	joint, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	if ctx.Err() != nil {
		cancel(ctx.Err())
	}
	if life.Err() != nil {
		cancel(errClosed)
	}
	stopCtx := context.AfterFunc(ctx, func() { cancel(ctx.Err()) })
	stopLife := context.AfterFunc(life, func() { cancel(errClosed) })
	return joint, func() {
		stopCtx()
		stopLife()
		cancel(nil)
	}
}

// bounded returns a ctx that ends with [ErrTimeout].
func bounded(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, timedOut(timeout))
}

func timedOut(timeout time.Duration) error {
	return fmt.Errorf("%w within %s", ErrTimeout, timeout)
}

// retry repeats call for as long as again says so. Its pauses grow long enough for a crowded sshd to clear.
func retry[T any](ctx context.Context, call func() (T, error), again func(error) bool) (T, error) {
	for backoff := (await.Backoff{Next: 40 * time.Millisecond, Longest: 1500 * time.Millisecond}); ; {
		value, err := call()
		if err == nil || !again(err) {
			return value, err
		}
		if err := backoff.Pause(ctx); err != nil {
			return value, err
		}
	}
}
