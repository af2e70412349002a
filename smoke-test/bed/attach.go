//go:build linux

package bed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/cache"
)

// What a bed leaves in its directory for Attach.
const (
	networkLink = "network"
	pidFile     = "pid"
)

// Attached is a bed that another process runs.
type Attached struct {
	*Client
	dir string
}

// Attach finds the running bed.
func Attach() (*Attached, error) {
	dir, err := cache.Path("run")
	if err != nil {
		return nil, err
	}
	// Process ids in a dead bed's directory may have gone to other processes.
	lock := flock.New(lockFile)
	free, err := lock.TryLock()
	if err := errors.Join(err, lock.Close()); err != nil {
		return nil, err
	}
	network, err := os.Readlink(filepath.Join(dir, networkLink))
	if free || err != nil {
		return nil, errors.New("no bed is running: start one with `bed up`")
	}
	return &Attached{clientIn(dir, netns(network)), dir}, nil
}

// HostCommand makes a command that runs as root on the named host, without SSH.
func (a *Attached) HostCommand(ctx context.Context, host string, argv ...string) (*exec.Cmd, error) {
	pid, err := os.ReadFile(filepath.Join(a.dir, "hosts", host, pidFile))
	if err != nil {
		return nil, fmt.Errorf("no host %q is running: hosts are named h1, h2 and so on", host)
	}
	return hostCommand(ctx, string(pid), argv), nil
}
