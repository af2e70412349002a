// Package await waits, for no longer than a context lasts.
package await

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// Call runs a call that takes no context, and gives up on it when ctx ends.
// A result that comes too late goes to discard, unless that is nil.
func Call[T any](ctx context.Context, call func() (T, error), discard func(T)) (T, error) {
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

// Backoff is a series of pauses that double up to Longest. They are partly
// random, so that clients which were turned away together don't return together.
type Backoff struct{ Next, Longest time.Duration }

// Quick lags what it waits for by well under a second.
func Quick() *Backoff { return &Backoff{20 * time.Millisecond, 400 * time.Millisecond} }

// Pause waits for the next pause to pass. It fails if ctx ends first.
func (b *Backoff) Pause(ctx context.Context) error {
	pause := b.Next/2 + rand.N(b.Next)
	b.Next = min(2*b.Next, b.Longest)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}

// Success tries until it works. When ctx ends, the error says how the last try failed.
func Success(ctx context.Context, try func() error) error {
	for backoff := Quick(); ; {
		err := try()
		if err == nil {
			return nil
		}
		if stop := backoff.Pause(ctx); stop != nil {
			return errors.Join(stop, err)
		}
	}
}
