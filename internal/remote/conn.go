package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/k0sproject/rig/exec"

	"github.com/nodectl/nodectl/internal/await"
)

const (
	// maxSessions stays below sshd's default limit for one connection.
	maxSessions = 8
	// releaseGrace is how long a held script gets to exit once it is released.
	releaseGrace = time.Second
)

// transport is a way to a host, in the shape that rig gives it.
type transport interface {
	// ExecStreams starts a command line. The Waiter reports an exit status as
	// an *ExitError, and is an io.Closer that abandons the command.
	ExecStreams(cmd string, stdin io.ReadCloser, stdout, stderr io.Writer, opts ...exec.Option) (exec.Waiter, error)
	DialContext(ctx context.Context, network, addr string) (net.Conn, error)
	Close()
}

// Conn is a connection to one host. It is safe for concurrent use.
type Conn struct {
	transport transport
	timeout   time.Duration
	sessions  chan struct{}
	life      context.Context
	close     func()
}

// Run runs cmd in one SSH session and returns its stdout. A script that fails
// gives an [*ExitError], along with what it printed. When ctx ends Run returns
// at once, but the script may go on.
func (c *Conn) Run(ctx context.Context, cmd Command) ([]byte, error) {
	ctx, cancel := within(ctx, c.life)
	defer cancel()
	s, err := c.start(ctx, cmd, false)
	if err != nil {
		return nil, err
	}
	defer s.abandon()
	if err := s.wait(ctx, s.done); err != nil {
		return nil, err
	}
	return s.result()
}

// Held is a script that runs until its stdin closes.
type Held struct {
	// Release closes the script's stdin. So does the death of this process.
	Release func()
	// Ended reports whether the script or its connection has ended.
	Ended func() bool
}

// Hold starts cmd with a stdin that stays open, and returns once it has
// printed a line. ctx bounds only the start.
func (c *Conn) Hold(ctx context.Context, cmd Command) (*Held, error) {
	ctx, cancel := within(ctx, c.life)
	defer cancel()
	s, err := c.start(ctx, cmd, true)
	if err != nil {
		return nil, err
	}
	if err := s.wait(ctx, s.stdout.firstLine); err != nil {
		s.abandon()
		return nil, err
	}
	if closed(s.done) {
		s.abandon()
		if _, err := s.result(); err != nil {
			return nil, err
		}
		return nil, errors.New("the script exited instead of holding")
	}
	stop := context.AfterFunc(c.life, s.abandon)
	release := sync.OnceFunc(func() {
		stop()
		defer s.abandon()
		_ = s.stdin.Close()
		select {
		case <-s.done:
		case <-time.After(releaseGrace):
		}
	})
	return &Held{Release: release, Ended: func() bool { return closed(s.done) || c.life.Err() != nil }}, nil
}

// DialContext opens a TCP connection from the host's side. Where sshd forbids
// that, the error matches [ErrForwardingDenied].
func (c *Conn) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	ctx, cancel := within(ctx, c.life)
	defer cancel()
	ctx, cancelTimeout := withTimeout(ctx, c.timeout)
	defer cancelTimeout()
	conn, err := await.Call(ctx,
		func() (net.Conn, error) { return c.transport.DialContext(ctx, network, addr) },
		func(late net.Conn) { _ = late.Close() })
	if err != nil {
		return nil, fmt.Errorf("reach %s from the host: %w", addr, err)
	}
	return conn, nil
}

// Close ends the connection, and the calls that are using it.
func (c *Conn) Close() { c.close() }

// withDeadlines turns a stream into a net.Conn on which deadlines work.
func withDeadlines(stream io.ReadWriteCloser) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, stream)
		_ = far.Close()
	}()
	go func() {
		_, _ = io.Copy(stream, far)
		_ = stream.Close()
	}()
	return near
}
