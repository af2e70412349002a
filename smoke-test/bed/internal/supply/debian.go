//go:build linux

package supply

import (
	"context"
	_ "embed" // for debian.sh
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/cache"
	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
)

//go:embed debian.sh
var debianScript string

// Debian is the directories that hosts and their mirror are made from.
type Debian struct {
	Bare     string // a root with systemd and sshd
	Prepared string // the same with containerd, runc and the CNI plugins
	Site     string // an apt repository and an archive of the CNI plugins

	netfilter string // an image layer with the programs that kube-proxy runs
}

// Debian12 builds the roots of Debian 12 hosts. It needs root.
func Debian12(ctx context.Context) (Debian, error) {
	dir, err := buildDebian(ctx, "debian-12", "RELEASE=bookworm")
	return Debian{
		Bare: filepath.Join(dir, "bare"), Prepared: filepath.Join(dir, "prepared"),
		Site: filepath.Join(dir, "www"), netfilter: filepath.Join(dir, "netfilter.tar"),
	}, err
}

// Debian13 builds only the bare root and the apt repository of Debian 13 hosts. It needs root.
func Debian13(ctx context.Context) (Debian, error) {
	dir, err := buildDebian(ctx, "debian-13", "RELEASE=trixie", "BARE_ONLY=yes")
	return Debian{Bare: filepath.Join(dir, "bare"), Site: filepath.Join(dir, "www")}, err
}

// buildDebian installs what the machine lacks for running hosts, and runs debian.sh with these variables.
func buildDebian(ctx context.Context, name string, variables ...string) (string, error) {
	if err := installSystemPackages(ctx); err != nil {
		return "", err
	}
	return cache.Dir(ctx, cache.Keyed(name, debianScript), func(dir string) error {
		// The namespaces take the build's mounts and processes with them, however it ends.
		cmd := exec.CommandContext(ctx, "unshare", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc",
			"bash", "-c", debianScript)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), variables...)
		_, err := proc.Output(cmd)
		return err
	})
}

// MissingPackages names the Debian packages that the machine needs for running hosts and lacks.
func MissingPackages() []string {
	var missing []string
	for program, pkg := range map[string]string{
		"debootstrap": "debootstrap", "dpkg-deb": "dpkg", "gpgv": "gpgv",
		"ip": "iproute2", "nsenter": "util-linux", "ssh": "openssh-client",
	} {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, pkg)
		}
	}
	if _, err := os.Stat("/usr/share/keyrings/debian-archive-keyring.gpg"); err != nil {
		missing = append(missing, "debian-archive-keyring")
	}
	slices.Sort(missing)
	return missing
}

func installSystemPackages(ctx context.Context) error {
	path, err := cache.Path("apt.lock")
	if err != nil {
		return err
	}
	lock, err := cache.Lock(ctx, path)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	missing := MissingPackages()
	if len(missing) == 0 {
		return nil
	}
	slog.Info("installing system packages", "packages", missing)
	// One broken source of the machine's fails the update, and needn't stop the install.
	const script = `apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"`
	if _, err := proc.Run(ctx, "sh", append([]string{"-c", script, "sh"}, missing...)...); err != nil {
		return fmt.Errorf("install %s: %w", strings.Join(missing, ", "), err)
	}
	return nil
}
