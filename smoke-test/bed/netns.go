//go:build linux

package bed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
)

const threadNetwork = "/proc/thread-self/ns/net"

// netns is the path of a network namespace.
type netns string

// newNetwork makes a network namespace and runs the script setup in it. Only an open file of this
// process holds the namespace, so it can't be left behind.
func (b *Bed) newNetwork(ctx context.Context, setup string) (netns, error) {
	var f *os.File
	err := onThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("make a network namespace: %w", err)
		}
		f, err = os.Open(threadNetwork)
		return err
	})
	if err != nil {
		return "", err
	}
	b.onClose(f.Close)
	n := netns(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), f.Fd()))
	return n, n.run(ctx, "ip link set lo up\n"+setup)
}

// do calls f in the namespace. Sockets that f opens stay there; goroutines that it starts don't.
func (n netns) do(f func() error) error {
	target, err := os.Open(string(n))
	if err != nil {
		return err
	}
	defer func() { _ = target.Close() }()
	return onThread(func() error {
		if err := unix.Setns(int(target.Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("enter the test network: %w", err)
		}
		return f()
	})
}

// command makes a command that runs in the namespace. nsenter replaces itself with the program.
func (n netns) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "nsenter", append([]string{"--net=" + string(n), "--", name}, args...)...)
}

func (n netns) run(ctx context.Context, script string) error {
	if _, err := proc.Output(n.command(ctx, "sh", "-ec", script)); err != nil {
		return fmt.Errorf("configure the test network: %w", err)
	}
	return nil
}

// onThread calls f on a thread whose network namespace f may change.
func onThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := os.Open(threadNetwork)
		if err != nil {
			runtime.UnlockOSThread()
			result <- err
			return
		}
		err = f()
		// A thread that can't go back stays locked, and so ends with this goroutine.
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
		result <- errors.Join(err, home.Close())
	}()
	return <-result
}
