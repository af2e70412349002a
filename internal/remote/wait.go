package remote

import (
	"context"
	"fmt"
	"time"

	"github.com/nodectl/nodectl/internal/await"
)

// within returns a context that ends when ctx or life ends. It never takes over the cause of ctx, because in a
// group of goroutines that cause would be another host's failure.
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

// withTimeout returns a context that ends with [ErrTimeout] after the timeout.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, timedOut(timeout))
}

func timedOut(timeout time.Duration) error {
	return fmt.Errorf("%w within %s", ErrTimeout, timeout)
}

// retry repeats call while again returns true for its error. The pauses grow long enough for an overloaded sshd to
// recover.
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
