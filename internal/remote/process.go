package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	osexec "os/exec"
	"syscall"

	"github.com/k0sproject/rig"
	"github.com/k0sproject/rig/exec"
)

// localhost is the transport to this machine.
type localhost struct{ rig rig.Localhost }

func (l *localhost) ExecStreams(cmd string, stdin io.ReadCloser, stdout, stderr io.Writer, opts ...exec.Option) (exec.Waiter, error) {
	return startProcess(stdin, func(pipe *os.File) (exec.Waiter, error) {
		return l.rig.ExecStreams(cmd, pipe, stdout, stderr, opts...)
	})
}

func (*localhost) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, addr)
}

func (*localhost) Close() {}

// process is a child that rig started.
type process struct{ cmd *osexec.Cmd }

// startProcess starts a child process with an OS pipe as its stdin. With any other reader, Wait would block until
// stdin ends, even after the child has exited.
func startProcess(stdin io.ReadCloser, start func(pipe *os.File) (exec.Waiter, error)) (process, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return process{}, err
	}
	go func() {
		_, _ = io.Copy(w, stdin)
		_ = w.Close()
		_ = stdin.Close()
	}()
	waiter, err := start(r)
	_ = r.Close()
	if err != nil {
		return process{}, err
	}
	cmd, ok := waiter.(*osexec.Cmd)
	if !ok {
		return process{}, fmt.Errorf("rig started a %T, not a process", waiter)
	}
	return process{cmd}, nil
}

func (p process) Wait() error {
	err := p.cmd.Wait()
	exit, ok := errors.AsType[*osexec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return &ExitError{Code: 128 + int(status.Signal())}
	}
	return &ExitError{Code: exit.ExitCode()}
}

// Close sends SIGTERM to the child. On Windows, which has no such signal, it kills the child.
func (p process) Close() error {
	if p.cmd.Process.Signal(syscall.SIGTERM) == nil {
		return nil
	}
	return p.cmd.Process.Kill()
}
