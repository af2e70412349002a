// Package await waits for calls and retries them, and stops when a context ends.
package await

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// Call runs a function that takes no context, and stops waiting for it when ctx ends. A result that arrives after
// that is passed to discard, unless discard is nil.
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

// Backoff is a series of pauses that double up to Longest. They are partly random, so that clients which failed at
// the same time don't retry at the same time.
type Backoff struct{ Next, Longest time.Duration }

// Quick returns a Backoff whose pauses stay well below one second.
func Quick() *Backoff { return &Backoff{20 * time.Millisecond, 400 * time.Millisecond} }

// Pause sleeps for the next pause. It returns an error if ctx ends first.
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

// Success repeats try until it succeeds. If ctx ends first, the error includes the last failure.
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
