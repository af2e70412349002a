//go:build linux

// Package sshtest runs real OpenSSH servers on loopback for tests and
// benchmarks. Each has its own config, keys and home directories.
package sshtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

const sshd = "/usr/sbin/sshd"

// Config says how a server differs from a stock sshd.
type Config struct {
	// Lines go first in sshd_config, where they override the rest.
	Lines []string
	// HostKeys are private key files. The default is a new ed25519 key and a new ECDSA key.
	HostKeys []string
	// Account, if set, is the user who logs in instead of the current one. It needs root.
	Account *Account
}

// Server is a running sshd that answers on every 127.x address.
type Server struct {
	Port int
	User string
	// Dir is scratch space that the login user can read.
	Dir string
	// Home is the login user's home, and ClientHome is HOME for the client.
	Home, ClientHome string
	// KeyPath is a private key that may log in.
	KeyPath  string
	HostKeys []string

	t testing.TB
}

// Start runs an sshd until the test ends.
func Start(t testing.TB, cfg Config) *Server {
	t.Helper()
	Need(t, sshd, "ssh", "ssh-keygen")
	// t.TempDir is closed to other users, and can be too long for a socket's path.
	dir, err := os.MkdirTemp("", "sshtest")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	me, err := user.Current()
	require.NoError(t, err)
	s := &Server{
		Port: FreePort(t), User: me.Username, Dir: dir, HostKeys: cfg.HostKeys, t: t,
		Home: filepath.Join(dir, "home"), ClientHome: filepath.Join(dir, "client"),
		KeyPath: NewKey(t, filepath.Join(dir, "id"), "ed25519", ""),
	}
	require.NoError(t, os.Mkdir(s.Home, 0o755))
	Write(t, s.SSHConfig(), "")
	s.Authorize(s.KeyPath)
	if s.HostKeys == nil {
		for _, kind := range []string{"ed25519", "ecdsa"} {
			s.HostKeys = append(s.HostKeys, NewKey(t, filepath.Join(dir, "host_"+kind), kind, ""))
		}
	}

	command := []string{sshd, "-D", "-f", s.writeConfig(cfg.Lines), "-E", s.logPath()}
	if cfg.Account != nil {
		command = append(s.isolate(*cfg.Account), command...)
	} else if os.Geteuid() == 0 {
		require.NoError(t, os.MkdirAll("/run/sshd", 0o755)) // sshd's empty chroot
	}
	Write(t, s.logPath(), "")
	Background(t, command...)
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.Log(), "Server listening"); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "sshd did not start: %s", s.Log())
	}
	return s
}

func (s *Server) writeConfig(first []string) string {
	lines := append([]string{}, first...)
	for _, key := range s.HostKeys {
		lines = append(lines, "HostKey "+key)
	}
	lines = append(lines,
		// rdomain ties the wildcard address to the loopback device.
		fmt.Sprintf("ListenAddress 0.0.0.0:%d rdomain lo", s.Port),
		"AuthorizedKeysFile "+filepath.Join(s.Dir, "authorized_keys"),
		"SetEnv HOME="+s.Home,
		"PidFile none", "StrictModes no", "UsePAM no", "PermitUserRC no", "LogLevel VERBOSE",
		"PasswordAuthentication no", "KbdInteractiveAuthentication no",
	)
	// Since 9.8 sshd bans an address after a few failed logins, which tests cause on purpose.
	if exec.Command(sshd, "-G", "-f", os.DevNull, "-o", "PerSourcePenalties=no").Run() == nil {
		lines = append(lines, "PerSourcePenalties no")
	}
	return Write(s.t, filepath.Join(s.Dir, "sshd_config"), strings.Join(lines, "\n")+"\n")
}

// Address returns the nth of the server's loopback addresses.
func Address(n int) string { return fmt.Sprintf("127.0.%d.%d", n/250, n%250+1) }

// SSH returns the built-in transport to the nth address.
func (s *Server) SSH(n int) config.Transport {
	return config.Transport{SSH: &config.SSH{Address: Address(n), Port: s.Port, User: s.User, KeyPath: s.KeyPath}}
}

// OpenSSH returns the openSSH transport to the nth address. It keeps ssh out of the real ~/.ssh.
func (s *Server) OpenSSH(n int) config.Transport {
	return config.Transport{OpenSSH: &config.OpenSSH{
		Address: Address(n), Port: s.Port, User: s.User, KeyPath: s.KeyPath, ConfigPath: s.SSHConfig(),
		Options: map[string]string{"UserKnownHostsFile": s.KnownHosts(), "IdentityAgent": "none"},
	}}
}

// Environ returns the client's environment.
func (s *Server) Environ() config.Environ { return config.Environ{"HOME": s.ClientHome} }

// SSHConfig returns the path of the client's ssh_config, which is empty at first.
func (s *Server) SSHConfig() string { return filepath.Join(s.ClientHome, ".ssh", "config") }

// KnownHosts returns the path of the client's known_hosts, which does not exist at first.
func (s *Server) KnownHosts() string { return filepath.Join(s.ClientHome, ".ssh", "known_hosts") }

// Authorize makes key the only one that may log in.
func (s *Server) Authorize(key string) {
	Write(s.t, filepath.Join(s.Dir, "authorized_keys"), Read(s.t, key+".pub"))
}

// Log returns what sshd has logged, at level VERBOSE.
func (s *Server) Log() string { return Read(s.t, s.logPath()) }

func (s *Server) logPath() string { return filepath.Join(s.Dir, "sshd.log") }

// Need skips the test where a program is missing, or fails it in CI.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Unavailable(t, program+" is not installed")
		}
	}
}

// Unavailable skips the test, or fails it in CI.
func Unavailable(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// FreePort returns a loopback port on which nothing listens.
func FreePort(t testing.TB) int {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, l.Close())
	return l.Addr().(*net.TCPAddr).Port
}

// Background runs a command until the test or its process ends.
func Background(t testing.TB, command ...string) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// Run runs a command to its end and returns its output.
func Run(t testing.TB, command ...string) string {
	t.Helper()
	out, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	require.NoError(t, err, "%s: %s", command[0], out)
	return string(out)
}

// NewKey writes a key pair and returns path.
func NewKey(t testing.TB, path, kind, passphrase string) string {
	t.Helper()
	command := []string{"ssh-keygen", "-q", "-a", "1", "-t", kind, "-N", passphrase, "-C", "", "-f", path}
	if kind == "rsa" {
		command = append(command, "-b", "2048")
	}
	Run(t, command...)
	return path
}

// Write writes a file, with its directories, and returns path.
func Write(t testing.TB, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
