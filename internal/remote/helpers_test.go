//go:build linux

package remote_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

// shortTimeout leaves room for a login on a busy machine.
const shortTimeout = 3 * time.Second

func newDialer(t testing.TB, s *sshtest.Server, opts remote.Options) *remote.Dialer {
	environ := s.Environ()
	maps.Copy(environ, opts.Environ)
	opts.Environ = environ
	d := remote.NewDialer(opts)
	t.Cleanup(d.Close)
	return d
}

func connect(t testing.TB, s *sshtest.Server, to config.Transport) *remote.Conn {
	t.Helper()
	conn, err := newDialer(t, s, remote.Options{}).Connect(t.Context(), to)
	require.NoError(t, err)
	return conn
}

// try logs in as a new run would.
func try(t testing.TB, s *sshtest.Server, to config.Transport, environ ...string) error {
	d := newDialer(t, s, remote.Options{Environ: config.ParseEnviron(environ)})
	defer d.Close()
	_, err := d.Connect(t.Context(), to)
	return err
}

func run(t testing.TB, conn *remote.Conn, cmd remote.Command) string {
	t.Helper()
	out, err := conn.Run(t.Context(), cmd)
	require.NoError(t, err)
	return string(out)
}

func asUser(script string, args ...string) remote.Command {
	return remote.Command{Script: script, Args: args, AsUser: true}
}

type transportOf func(s *sshtest.Server, n int) config.Transport

// overSSH runs a test once for each of the two SSH transports.
func overSSH(t *testing.T, test func(t *testing.T, transport transportOf)) {
	t.Parallel()
	t.Run("ssh", func(t *testing.T) { t.Parallel(); test(t, (*sshtest.Server).SSH) })
	t.Run("openSSH", func(t *testing.T) { t.Parallel(); test(t, (*sshtest.Server).OpenSSH) })
}

// overAll runs a test on a connection of each transport.
func overAll(t *testing.T, test func(t *testing.T, conn *remote.Conn)) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{})
		test(t, connect(t, s, transport(s, 0)))
	})
	t.Run("localhost", func(t *testing.T) {
		d := remote.NewDialer(remote.Options{})
		t.Cleanup(d.Close)
		conn, err := d.Connect(t.Context(), config.Transport{Localhost: true})
		require.NoError(t, err)
		test(t, conn)
	})
}

// at returns the transport with another address and port.
func at(to config.Transport, address string, port int) config.Transport {
	if to.SSH != nil {
		to.SSH.Address, to.SSH.Port = address, port
	} else {
		to.OpenSSH.Address, to.OpenSSH.Port = address, port
	}
	return to
}

func withKey(to config.Transport, path string) config.Transport {
	if to.SSH != nil {
		to.SSH.KeyPath = path
	} else {
		to.OpenSSH.KeyPath = path
	}
	return to
}

func newKey(t testing.TB, kind, passphrase string) string {
	return sshtest.NewKey(t, filepath.Join(t.TempDir(), "key"), kind, passphrase)
}

func publicKey(t testing.TB, key string) string {
	return strings.TrimSpace(sshtest.Read(t, key+".pub"))
}

func knownName(address string, port int) string { return fmt.Sprintf("[%s]:%d", address, port) }

// startAgent returns the environment entry for an ssh-agent that holds keys.
func startAgent(t testing.TB, s *sshtest.Server, keys ...string) string {
	t.Helper()
	sshtest.Need(t, "ssh-agent", "ssh-add")
	socket := filepath.Join(s.Dir, "agent")
	sshtest.Background(t, "ssh-agent", "-D", "-a", socket)
	eventually(t, func() bool { return exists(socket) })
	sshtest.Run(t, append([]string{"env", "SSH_AUTH_SOCK=" + socket, "ssh-add"}, keys...)...)
	return "SSH_AUTH_SOCK=" + socket
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func eventually(t testing.TB, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 30*time.Second, 5*time.Millisecond)
}

func logged(s *sshtest.Server, text string) int { return strings.Count(s.Log(), text) }
