package remote

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/nodectl/nodectl/internal/await"
)

// Waits for a TCP connection are counted in ticks, so that suspending this process doesn't look like a silent host.
const (
	ticksPerTimeout = 300
	// With the default timeout, these are 0.3, 1 and 10 seconds.
	lateTicks, doubtTicks, deadTicks = 3, 10, 100
)

// connect opens the TCP connection to a host, directly or through a bastion.
//
// A host's kernel accepts at once, however slow its sshd is. So a host that this run has never reached gets only
// a third of the timeout for that, which starts again whenever another login succeeds.
func (d *Dialer) connect(ctx context.Context, t *target, bastion *client) (net.Conn, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if _, reached := d.reached.Load(t.id()); !reached {
		go func() {
			if !d.quietFor(ctx, doubtTicks) {
				return
			}
			if ticks := deadTicks * triesUnderWay(ctx, t, bastion); d.quietFor(ctx, ticks-doubtTicks) {
				cancel(timedOut(d.timeout * time.Duration(ticks) / ticksPerTimeout))
			}
		}()
	}
	dial := new(net.Dialer).DialContext
	if bastion != nil {
		dial = bastion.forward
	}
	conn, err := await.Call(ctx, func() (net.Conn, error) { return dial(ctx, "tcp", t.addr()) }, func(conn net.Conn) { _ = conn.Close() })
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Addr != nil && failed.Addr.String() == t.addr() {
		err = cmp.Or(errors.Unwrap(failed.Err), failed.Err) // The rest only repeats the address.
	}
	if err == nil {
		d.reached.Store(t.id(), true)
	}
	return conn, err
}

// triesUnderWay waits for a slow bastion or name server, and returns how many addresses are tried in turn.
func triesUnderWay(ctx context.Context, t *target, bastion *client) int {
	if bastion != nil {
		_, _, _ = bastion.ssh.SendRequest("keepalive@openssh.com", true, nil) // sshd answers in order.
		return 1
	}
	addresses, _ := net.DefaultResolver.LookupHost(ctx, t.host) // The dial reports a failure.
	return max(1, len(addresses))
}

// quietFor waits until no login has succeeded for some ticks. It returns false if ctx ends first.
func (d *Dialer) quietFor(ctx context.Context, ticks int) bool {
	ticker := time.NewTicker(max(d.timeout/ticksPerTimeout, 1))
	defer ticker.Stop()
	for seen, quiet := d.logins.Load(), 0; quiet < ticks; quiet++ {
		select {
		case <-ctx.Done():
			return false
		case <-ticker.C:
		}
		if now := d.logins.Load(); now != seen {
			seen, quiet = now, 0
		}
	}
	return true
}
