//go:build linux

// Package proc runs programs that never outlive the process that started them.
package proc

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Process is a started program.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start starts cmd in a session of its own. The kernel kills it when this process dies.
func Start(cmd *exec.Cmd) (*Process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Pdeathsig follows the parent thread, so that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// StartLogged is Start with the program's output appended to the file log.
func StartLogged(cmd *exec.Cmd, log string) (*Process, error) {
	f, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	cmd.Stdout, cmd.Stderr = f, f
	return Start(cmd)
}

// PID is the program's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits until the program has ended. It returns the signal that ended it, or -1 if it exited.
func (p *Process) Wait() syscall.Signal {
	<-p.done
	status, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signal()
}

// Kill ends the program and waits until it is gone. A nil Process is gone already.
func (p *Process) Kill() {
	if p != nil {
		_ = p.cmd.Process.Kill() // fails only if it has ended
		<-p.done
	}
}

// Output runs cmd, which exec.CommandContext made, and returns its standard output. An error ends
// with the last lines of standard error. Cancelling kills the program's children too.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	p, err := Start(cmd)
	if err != nil {
		return "", err
	}
	<-p.done
	if p.err != nil {
		return stdout.String(), fmt.Errorf("%w: %s", p.err, tail(stderr.String()))
	}
	return stdout.String(), nil
}

// Run is Output for a program that needs no directory, input or environment of its own.
func Run(ctx context.Context, name string, args ...string) (string, error) {
	out, err := Output(exec.CommandContext(ctx, name, args...))
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return out, err
}

// LogTail is the last lines of a log file, for an error message.
func LogTail(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return tail(string(text))
}

func tail(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
