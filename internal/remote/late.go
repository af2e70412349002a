package remote

import (
	"context"
	"net"
	"sync"
)

// Hurry makes a first login fail early, with a [LateError], if its host is silent while others have answered.
// answered is called if such a host answers after all. nil ends the hurry.
func (d *Dialer) Hurry(answered func()) { d.answeredLate.Store(answered) }

// LateError says that a hurried login stopped waiting for its host. The try to connect goes on.
type LateError struct {
	ended chan struct{}
	err   error
}

func (e *LateError) Error() string { return "no answer yet" }

// Pending reports whether the try still goes on.
func (e *LateError) Pending() bool {
	select {
	case <-e.ended:
		return false
	default:
		return true
	}
}

// Wait waits for the end of the try. It returns nil if the host answered after all.
func (e *LateError) Wait(ctx context.Context) error {
	select {
	case <-e.ended:
		return e.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// connectOrHurry is connect, unless the dialer is in a hurry and the host is late.
func (d *Dialer) connectOrHurry(ctx context.Context, t *target, bastion *client) (net.Conn, error) {
	answered, _ := d.answeredLate.Load().(func())
	if _, reached := d.reached.Load(t.id()); answered == nil || reached || t.isBastion {
		return d.connect(ctx, t, bastion)
	}
	var (
		conn net.Conn
		err  error
	)
	waiting, stop := context.WithCancel(ctx)
	var connecting sync.WaitGroup
	connecting.Go(func() {
		defer stop()
		ctx, cancel := withTimeout(d.life, d.timeout)
		defer cancel()
		conn, err = d.connect(ctx, t, bastion)
	})
	for d.quietFor(waiting, lateTicks) {
		if d.logins.Load() > 0 {
			break
		}
	}
	if waiting.Err() != nil && ctx.Err() == nil {
		return conn, err
	}
	late := &LateError{ended: make(chan struct{})}
	go func() {
		defer close(late.ended)
		connecting.Wait()
		if err != nil {
			late.err = t.failed(err)
			return
		}
		_ = conn.Close() // Nothing was sent on it.
		answered()
	}()
	return nil, late
}
