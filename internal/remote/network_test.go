//go:build linux

package remote_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

func TestHundredHostsShareOneBastionConnection(t *testing.T) {
	s, bastion := sshtest.Start(t, sshtest.Config{}), sshtest.Start(t, sshtest.Config{})
	d := newDialer(t, s, remote.Options{})
	var hosts errgroup.Group
	for n := range 100 {
		hosts.Go(func() error {
			to := s.SSH(n)
			to.SSH.Bastion = bastion.SSH(0).SSH
			conn, err := d.Connect(t.Context(), to)
			if err != nil {
				return err
			}
			defer conn.Close()
			_, err = conn.Run(t.Context(), asUser("true"))
			return err
		})
	}
	require.NoError(t, hosts.Wait())
	require.Equal(t, 100, logged(s, "Starting session"))
	require.Equal(t, 1, logged(bastion, "Connection from"))
	d.Close()
	eventually(t, func() bool { return logged(bastion, "Connection closed by")+logged(bastion, "Read error") > 0 })
}

func TestFailedBastionIsTriedOnce(t *testing.T) {
	t.Parallel()
	s, bastion := sshtest.Start(t, sshtest.Config{}), sshtest.Start(t, sshtest.Config{})
	d := newDialer(t, s, remote.Options{})
	for n := range 5 {
		to := s.SSH(n)
		to.SSH.Bastion = withKey(bastion.SSH(0), s.KeyPath).SSH
		err := logIn(t, d, to)
		require.ErrorIs(t, err, remote.ErrLogin)
		require.ErrorContains(t, err, "bastion: ")
	}
	require.Equal(t, 1, logged(bastion, "Connection from"))
}

func TestMaxStartupsDropsAreRetried(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{Lines: []string{"MaxStartups 1"}})
		occupant, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.Port))
		require.NoError(t, err)
		_, err = io.ReadFull(occupant, make([]byte, 1))
		require.NoError(t, err)
		require.ErrorContains(t, logIn(t, newDialer(t, s, remote.Options{Timeout: shortTimeout}), transport(s, 0)), "MaxStartups")

		drops := logged(s, "past MaxStartups")
		d, result := newDialer(t, s, remote.Options{}), make(chan error)
		go func() { result <- logIn(t, d, transport(s, 0)) }()
		eventually(t, func() bool { return logged(s, "past MaxStartups") > drops })
		require.NoError(t, occupant.Close())
		require.NoError(t, <-result)
	})
}

func TestSilentHostCostsOneTimeout(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{})
		relay := sshtest.NewRelay(t, s.Port, 0)
		relay.Freeze()
		silent := at(transport(s, 0), "127.0.0.1", relay.Port)
		require.ErrorIs(t, logIn(t, newDialer(t, s, remote.Options{Timeout: shortTimeout}), silent), remote.ErrTimeout)
		require.Equal(t, 1, relay.Accepted())

		ctx, cancel := context.WithCancel(t.Context())
		d, result := newDialer(t, s, remote.Options{}), make(chan error)
		go func() {
			_, err := d.Connect(ctx, silent)
			result <- err
		}()
		eventually(t, func() bool { return relay.Accepted() == 2 })
		require.NoError(t, logIn(t, d, transport(s, 1)), "the others go on")
		cancel()
		require.ErrorIs(t, <-result, context.Canceled)
	})
}

func TestHostVanishesInMidCommand(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		for _, fault := range []func(*sshtest.Relay){(*sshtest.Relay).Freeze, (*sshtest.Relay).Cut} {
			s := sshtest.Start(t, sshtest.Config{})
			relay := sshtest.NewRelay(t, s.Port, 0)
			conn, err := newDialer(t, s, remote.Options{Timeout: shortTimeout}).Connect(t.Context(), at(transport(s, 0), "127.0.0.1", relay.Port))
			require.NoError(t, err)
			running, result := filepath.Join(s.Dir, "running"), make(chan error)
			go func() {
				// Input is sent only once the client has seen the script start.
				cmd := asUser(`cat; : >"$1"; while [ -e "$1" ]; do sleep 0.1; done`, running)
				cmd.Stdin = strings.NewReader("")
				_, err := conn.Run(t.Context(), cmd)
				result <- err
			}()
			eventually(t, func() bool { return exists(running) })
			fault(relay)
			require.ErrorIs(t, <-result, remote.ErrConnectionLost)
			require.NoError(t, os.Remove(running))
		}
	})
}

func TestQuietScriptOutlastsTheTimeout(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{Lines: []string{"RekeyLimit default 1"}})
		conn, err := newDialer(t, s, remote.Options{Timeout: shortTimeout}).Connect(t.Context(), transport(s, 0))
		require.NoError(t, err)
		require.Equal(t, "done\n", run(t, conn, asUser("sleep 5; echo done")))
	})
}

func TestHangingProfileCostsOneTimeout(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{Lines: []string{"ForceCommand sleep 6"}})
	conn, err := newDialer(t, s, remote.Options{Timeout: shortTimeout}).Connect(t.Context(), s.SSH(0))
	require.NoError(t, err)
	_, err = conn.Run(t.Context(), asUser("true"))
	require.ErrorIs(t, err, remote.ErrTimeout)
}

func TestOpenSSHProxyFailuresAreNamedAndNotRetried(t *testing.T) {
	t.Parallel()
	s, bastion := sshtest.Start(t, sshtest.Config{}), sshtest.Start(t, sshtest.Config{})
	jumpWith := func(key string) {
		sshtest.Write(t, s.SSHConfig(), "Host 127.0.0.1\nProxyJump jump\n"+jumpHost(s, bastion, key))
	}
	jumpWith(s.KeyPath)
	require.ErrorIs(t, try(t, s, s.OpenSSH(0)), remote.ErrLogin)
	jumpWith(bastion.KeyPath)
	require.ErrorContains(t, try(t, s, at(s.OpenSSH(0), "127.0.0.1", sshtest.FreePort(t))), "Connection refused")
	require.Equal(t, 2, logged(bastion, "Connection from"))

	calls := filepath.Join(s.Dir, "calls")
	sshtest.Write(t, s.SSHConfig(), "ProxyCommand sh -c 'echo token expired | tee -a "+calls+" >&2'")
	require.ErrorContains(t, try(t, s, s.OpenSSH(0)), "token expired")
	require.Equal(t, "token expired\n", sshtest.Read(t, calls))
}

// jumpHost is ssh_config for the alias "jump".
func jumpHost(client, bastion *sshtest.Server, key string) string {
	return fmt.Sprintf(`Host jump
	HostName 127.0.0.9
	Port %d
	IdentityFile %s
	IdentityAgent none
	UserKnownHostsFile %s
	StrictHostKeyChecking accept-new
	BatchMode yes
`, bastion.Port, key, client.KnownHosts())
}
