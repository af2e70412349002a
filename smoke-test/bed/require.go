//go:build linux

package bed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/supply"
)

// K0sVariable is the environment variable that names a k0s binary.
const K0sVariable = "NODECTL_TEST_K0S"

// T is the part of testing.TB that the Require functions use.
type T interface {
	Helper()
	Skipf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// HostsUnavailable says why this machine can't run hosts, or is nil if it can.
func HostsUnavailable() error {
	if os.Geteuid() != 0 {
		return errors.New("hosts need root")
	}
	if err := onThread(func() error { return unix.Unshare(unix.CLONE_NEWNET) }); err != nil {
		return fmt.Errorf("hosts need namespaces, so a container must be privileged: %w", err)
	}
	if _, err := exec.LookPath("apt-get"); err != nil {
		if missing := supply.MissingPackages(); len(missing) > 0 {
			return fmt.Errorf("hosts need these installed: %s", strings.Join(missing, ", "))
		}
	}
	return nil
}

// RequireHosts skips the test if the machine can't run hosts. With CI=true it fails it instead.
func RequireHosts(t T) {
	t.Helper()
	err := HostsUnavailable()
	switch {
	case err == nil:
	case os.Getenv("CI") == "true":
		t.Fatalf("CI must run the hosts tier: %v", err)
	default:
		t.Skipf("hosts tier skipped: %v", err)
	}
}

// RequireK0s is RequireHosts for tests that need k0s, and returns the binary's path. It skips the test,
// in CI too, if K0sVariable is unset.
func RequireK0s(t T) string {
	t.Helper()
	binary := os.Getenv(K0sVariable)
	if binary == "" {
		t.Skipf("k0s tier skipped: set %s to a k0s binary", K0sVariable)
		return ""
	}
	if _, err := os.Stat(binary); err != nil || !filepath.IsAbs(binary) {
		t.Fatalf("%s=%s must be the absolute path of a k0s binary", K0sVariable, binary)
	}
	RequireHosts(t)
	return binary
}
