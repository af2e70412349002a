//go:build linux

package bed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
)

// Client is a workstation on the test network.
type Client struct {
	Home    string // a scratch home directory
	KeyPath string // Home/.ssh/id_ed25519, which logs in to every host as root and as ops

	network netns
}

func clientIn(dir string, network netns) *Client {
	home := filepath.Join(dir, "home")
	return &Client{Home: home, KeyPath: filepath.Join(home, ".ssh", "id_ed25519"), network: network}
}

// DialContext connects to an IP address and port in the test network.
func (c *Client) DialContext(ctx context.Context, network, address string) (conn net.Conn, err error) {
	// A name would be looked up on another thread, outside the test network.
	if _, err := netip.ParseAddrPort(address); err != nil {
		return nil, fmt.Errorf("dial %s: the test network has no names: %w", address, err)
	}
	err = c.network.do(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// Command makes a command that runs in the test network; signals to its process reach the program. Its
// environment is HOME and PATH alone, so append to Env. PATH starts with the bed's kubectl and ssh.
func (c *Client) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := c.network.command(ctx, name, args...)
	cmd.Env = []string{"HOME=" + c.Home, "PATH=" + filepath.Join(c.Home, "bin") + ":" + os.Getenv("PATH")}
	return cmd
}

func (b *Bed) furnishHome(ctx context.Context) error {
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		return err
	}
	programs, err := Programs(ctx, b.Version)
	if err != nil {
		return err
	}
	dotSSH := filepath.Dir(b.KeyPath)
	config := fmt.Sprintf("IdentityFile %q\nUserKnownHostsFile %q\nStrictHostKeyChecking accept-new\n",
		b.KeyPath, filepath.Join(dotSSH, "known_hosts"))
	// OpenSSH finds ~/.ssh through the password file, whatever HOME says.
	wrapper := fmt.Sprintf("#!/bin/sh\nexec %s \"$@\"\n",
		shellescape.QuoteCommand([]string{ssh, "-F", filepath.Join(dotSSH, "config")}))
	return errors.Join(
		writeFiles(b.Home, File{".ssh/config", config}, File{"bin/ssh", wrapper}),
		os.Chmod(filepath.Join(b.Home, "bin", "ssh"), 0o755),
		os.Symlink(filepath.Join(programs, "kubectl"), filepath.Join(b.Home, "bin", "kubectl")),
		generateKey(ctx, "ed25519", b.KeyPath),
	)
}

// generateKey makes a key pair at path unless there is one.
func generateKey(ctx context.Context, algorithm, path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	_, err := proc.Run(ctx, "ssh-keygen", "-q", "-t", algorithm, "-N", "", "-C", "", "-f", path)
	return err
}
