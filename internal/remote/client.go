package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/k0sproject/rig/exec"
	"golang.org/x/crypto/ssh"

	"github.com/nodectl/nodectl/internal/await"
)

// client is the built-in transport: one logged-in connection.
type client struct {
	ssh     *ssh.Client
	timeout time.Duration
	// life is cancelled when the connection ends. Its cause is the reason.
	life context.Context
	end  context.CancelCauseFunc
}

func newClient(dialer context.Context, sshClient *ssh.Client, w *watchedConn, timeout time.Duration) *client {
	c := &client{ssh: sshClient, timeout: timeout}
	c.life, c.end = context.WithCancelCause(dialer)
	context.AfterFunc(c.life, func() { _ = sshClient.Close() })
	go func() {
		_ = sshClient.Wait()
		c.end(ErrConnectionLost)
	}()
	go c.keepAlive(w)
	return c
}

// keepAlive closes a connection on which nothing has arrived for one timeout. It counts ticks instead of time, so
// that suspending this process doesn't look like a silent host.
func (c *client) keepAlive(w *watchedConn) {
	const ticks = 4
	ticker := time.NewTicker(max(c.timeout/ticks, 1))
	defer ticker.Stop()
	for silent := 0; silent < ticks; {
		select {
		case <-c.life.Done():
			return
		case <-ticker.C:
		}
		if silent++; w.received.Swap(false) {
			silent = 0
		}
		if silent == 1 {
			go func() { _, _, _ = c.ssh.SendRequest("keepalive@openssh.com", true, nil) }()
		}
	}
	c.end(fmt.Errorf("%w: %w", ErrConnectionLost, timedOut(c.timeout)))
}

func (c *client) ExecStreams(cmd string, stdin io.ReadCloser, stdout, stderr io.Writer, _ ...exec.Option) (exec.Waiter, error) {
	// Retry, because sshd may still count a session that has just ended, or may allow fewer sessions than usual.
	deadline := time.Now().Add(c.timeout / 2)
	session, err := retry(c.life, c.ssh.NewSession, func(err error) bool { return isRefusal(err) && time.Now().Before(deadline) })
	if isRefusal(err) {
		return nil, fmt.Errorf("%w; MaxSessions in sshd_config must be at least 2", err)
	}
	if err != nil {
		return nil, c.lost()
	}
	session.Stdout, session.Stderr = stdout, stderr
	// With Session.Stdin, a script that leaves input unread would count as failed.
	pipe, err := session.StdinPipe()
	if err == nil {
		err = session.Start(cmd)
	}
	if err != nil {
		_ = session.Close()
		return nil, err
	}
	go func() {
		_, _ = io.Copy(pipe, stdin)
		_ = pipe.Close()
		_ = stdin.Close()
	}()
	return &clientSession{session, c}, nil
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*ssh.OpenChannelError](err)
	return ok
}

func (c *client) lost() error {
	if cause := context.Cause(c.life); errors.Is(cause, ErrConnectionLost) {
		return cause
	}
	return ErrConnectionLost
}

type clientSession struct {
	*ssh.Session
	client *client
}

func (s *clientSession) Wait() error {
	// Behind a bastion, closing the connection needs an answer from the bastion.
	_, err := await.Call(s.client.life, func() (struct{}, error) { return struct{}{}, s.Session.Wait() }, nil)
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return &ExitError{Code: exit.ExitStatus()}
	}
	if err != nil {
		return s.client.lost()
	}
	return nil
}

func (c *client) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	channel, err := c.forward(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return withDeadlines(channel), nil
}

// forward opens a TCP connection through the host. The connection does not support deadlines.
func (c *client) forward(ctx context.Context, network, addr string) (net.Conn, error) {
	channel, err := c.ssh.DialContext(ctx, network, addr)
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case refused && refusal.Reason == ssh.Prohibited:
		return nil, forwardingDenied(addr)
	case refused:
		return nil, errors.New(refusal.Message)
	case err != nil && c.life.Err() != nil:
		return nil, c.lost()
	}
	return channel, err
}

func (c *client) Close() { c.end(errClosed) }

// watchedConn is a connection that records when data arrives, even if it is only part of a packet.
type watchedConn struct {
	net.Conn
	received atomic.Bool
}

func (w *watchedConn) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	w.received.Store(true)
	ackNow(w.Conn)
	return n, err
}
