//go:build linux

package bed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
	"github.com/nodectl/nodectl/smoke-test/bed/internal/supply"
)

// image is the bottom layer of the host's root.
func (h *Host) image() string {
	switch h.Kind {
	case Bare:
		return h.bed.debian.Bare
	case Debian13:
		return h.bed.debian13.Bare
	default:
		return h.bed.debian.Prepared
	}
}

// bare reports whether the host starts with no runtime and no Kubernetes program.
func (h *Host) bare() bool { return h.Kind == Bare || h.Kind == Debian13 }

// writeDisk makes what boot.sh mounts over the image: a read-only layer of programs, a writable layer
// and a copy of /var.
func (h *Host) writeDisk(ctx context.Context) error {
	disk := filepath.Join(h.dir, "disk")
	upper := filepath.Join(disk, "upper")
	if err := os.RemoveAll(disk); err != nil {
		return err
	}
	files, err := h.identity(ctx)
	if err != nil {
		return err
	}
	if err := writeFiles(upper, append(files, h.presets()...)...); err != nil {
		return err
	}
	if err := h.linkPrograms(ctx, filepath.Join(disk, "programs")); err != nil {
		return err
	}
	// Modes are set explicitly, so that the caller's umask doesn't affect a host.
	const script = `cd "$1"
cp -a "$2/var" var
install -d -m 1777 ".` + auditDir + `"
mkdir -p upper/etc/systemd/system
find upper programs -type d -exec chmod 755 {} +
chmod -R a+r upper
cp -p ../ssh_host_* upper/etc/ssh/
if [ "$3" = k0s ]; then ln -s /dev/null upper/etc/systemd/system/containerd.service; fi`
	_, err = proc.Run(ctx, "sh", "-ec", script, "sh", disk, h.image(), string(h.Kind))
	return err
}

// identity returns the files that are unique to this host, and makes its SSH host keys the first time.
func (h *Host) identity(ctx context.Context) ([]File, error) {
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return nil, err
	}
	// A host's keys are its own, and outlive its disk.
	sshd := "AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/bed_authorized_keys\n"
	for _, algorithm := range []string{"ed25519", "ecdsa"} {
		name := "ssh_host_" + algorithm + "_key"
		sshd += "HostKey /etc/ssh/" + name + "\n"
		if err := generateKey(ctx, algorithm, filepath.Join(h.dir, name)); err != nil {
			return nil, err
		}
	}
	clientKey, err := os.ReadFile(h.bed.KeyPath + ".pub")
	var machineID [16]byte
	_, _ = rand.Read(machineID[:]) // never fails
	return []File{
		{"/etc/hostname", h.Name + "\n"},
		{"/etc/hosts", fmt.Sprintf("127.0.0.1 localhost\n%s %s\n", h.Address, h.Name)},
		{"/etc/machine-id", fmt.Sprintf("%x\n", machineID)},
		{"/etc/ssh/sshd_config.d/bed.conf", sshd},
		{"/etc/ssh/bed_authorized_keys", string(clientKey)},
	}, err
}

func (h *Host) linkPrograms(ctx context.Context, layer string) error {
	bin := filepath.Join(layer, "usr", "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil || h.bare() {
		return err
	}
	kubernetes, etcd, err := controlPlanePrograms(ctx, h.bed.Version)
	if err != nil {
		return err
	}
	err = os.Link(etcd, filepath.Join(bin, "etcd"))
	for _, name := range append(supply.NodePrograms(), supply.ControlPlanePrograms()...) {
		if name != "kubeadm" || h.Kind == Prepared {
			err = errors.Join(err, os.Link(filepath.Join(kubernetes, name), filepath.Join(bin, name)))
		}
	}
	return err
}

func writeFiles(root string, files ...File) error {
	for _, file := range files {
		path := filepath.Join(root, file.Path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(file.Content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
