package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/k0sproject/rig/exec"

	"github.com/nodectl/nodectl/internal/await"
)

// ErrNoSession marks a failure from before the script was sent, so it is safe to try again.
var ErrNoSession = errors.New("open a session")

// session is one running script. Its output and err are readable once done is closed.
type session struct {
	stdin   *io.PipeWriter
	stdout  *stdout
	stderr  tail
	abandon func()

	// streamErr gets at most one error from the input and one from the output.
	streamErr chan error
	done      chan struct{}
	err       error
}

// start returns once the script runs or the session has ended. The timeout
// covers a login shell, a profile or a sudo that hangs.
func (c *Conn) start(ctx context.Context, cmd Command, keepOpen bool) (*session, error) {
	program, err := cmd.program()
	if err != nil {
		return nil, err
	}
	select {
	case c.sessions <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	ctx, cancel := withTimeout(ctx, c.timeout)
	defer cancel()

	input, stdin := io.Pipe()
	streamErr := make(chan error, 2)
	s := &session{stdin: stdin, stdout: newStdout(cmd.Stdout, streamErr), streamErr: streamErr, done: make(chan struct{})}
	waiter, err := await.Call(ctx, func() (exec.Waiter, error) {
		return c.transport.ExecStreams(cmd.shell(), input, s.stdout, &s.stderr)
	}, closeWaiter)
	if err != nil {
		_ = stdin.Close()
		<-c.sessions
		return nil, fmt.Errorf("%w: %w", ErrNoSession, err)
	}
	s.abandon = sync.OnceFunc(func() {
		_ = stdin.Close()
		<-c.sessions
		if !closed(s.done) {
			go closeWaiter(waiter) // This blocks if the peer is gone.
		}
	})
	go func() {
		s.err = waiter.Wait()
		close(s.done)
	}()
	go s.feed(program, cmd.Stdin, keepOpen)
	if err := s.wait(ctx, s.stdout.started); err != nil {
		s.abandon()
		return nil, fmt.Errorf("start a shell: %w", err)
	}
	return s, nil
}

func closeWaiter(w exec.Waiter) {
	if closer, ok := w.(io.Closer); ok {
		_ = closer.Close()
	}
}

// feed writes the program and then the script's input. A failed write means
// that the session has ended, which reports the reason itself.
func (s *session) feed(program string, input io.Reader, keepOpen bool) {
	_, _ = io.WriteString(s.stdin, program)
	if input != nil {
		// sh reads ahead, so input must wait until it has the whole program.
		select {
		case <-s.stdout.started:
		case <-s.done:
			return
		}
		if _, err := io.Copy(s.stdin, input); err != nil && !errors.Is(err, io.ErrClosedPipe) {
			s.streamErr <- fmt.Errorf("read the script's input: %w", err)
			return
		}
	}
	if !keepOpen {
		_ = s.stdin.Close()
	}
}

// wait waits for the event or for the end of the session, and returns nil for both.
func (s *session) wait(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
	case <-s.done:
	case err := <-s.streamErr:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (s *session) result() ([]byte, error) {
	stderr := s.stderr.String()
	if _, own, ok := strings.Cut(stderr, startMark); ok {
		stderr = own
	}
	exit, exited := errors.AsType[*ExitError](s.err)
	switch {
	case s.err != nil && !exited:
		return nil, withOutput(s.err, stderr)
	case !s.stdout.marked:
		if _, why, ok := strings.Cut(stderr, elevating); ok {
			return nil, fmt.Errorf("%w; log in as root, or let the user run sudo or doas without a password", withOutput(ErrNoRoot, why))
		}
		return nil, withOutput(errors.New("the login shell did not run the command"), s.stdout.noise.String()+stderr)
	case exited:
		return s.stdout.data, &ExitError{Code: exit.Code, Stderr: stderr}
	case len(s.streamErr) > 0:
		return nil, <-s.streamErr
	case s.stdout.overflow:
		return nil, fmt.Errorf("the script printed more than %d MiB", maxStdout>>20)
	}
	return s.stdout.data, nil
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
