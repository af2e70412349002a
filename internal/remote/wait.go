package remote

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// await runs a call that takes no context, and gives up on it when ctx ends.
// A result that comes too late goes to discard, unless that is nil.
func await[T any](ctx context.Context, call func() (T, error), discard func(T)) (T, error) {
	var zero T
	if ctx.Err() != nil {
		return zero, context.Cause(ctx)
	}
	type result struct {
		value T
		err   error
	}
	done := make(chan result)
	go func() {
		value, err := call()
		select {
		case done <- result{value, err}:
		case <-ctx.Done():
			if err == nil && discard != nil {
				discard(value)
			}
		}
	}()
	select {
	case r := <-done:
		if r.err != nil && ctx.Err() != nil {
			return zero, context.Cause(ctx)
		}
		return r.value, r.err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}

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

// retry repeats call for as long as again says so. The pauses grow and are
// random, so that hosts which were turned away together don't return together.
func retry[T any](ctx context.Context, call func() (T, error), again func(error) bool) (T, error) {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		value, err := call()
		if err == nil || !again(err) {
			return value, err
		}
		select {
		case <-time.After(pause/4 + rand.N(pause)):
		case <-ctx.Done():
			return value, context.Cause(ctx)
		}
	}
}

// memo computes a value once for each key. Callers of one key wait for the first.
type memo[T any] struct {
	mu     sync.Mutex
	values map[string]func() (T, error)
}

func (m *memo[T]) get(key string, compute func() (T, error)) (T, error) {
	m.mu.Lock()
	value, ok := m.values[key]
	if !ok {
		if m.values == nil {
			m.values = map[string]func() (T, error){}
		}
		value = sync.OnceValues(compute)
		m.values[key] = value
	}
	m.mu.Unlock()
	return value()
}

func (m *memo[T]) forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
}
