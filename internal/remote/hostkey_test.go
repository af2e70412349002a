//go:build linux

package remote_test

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

func startWithAllKeyTypes(t *testing.T) *sshtest.Server {
	return sshtest.Start(t, sshtest.Config{HostKeys: []string{newKey(t, "ed25519", ""), newKey(t, "ecdsa", ""), newKey(t, "rsa", "")}})
}

func TestKnownHostsWithOneKeyType(t *testing.T) {
	t.Parallel()
	s := startWithAllKeyTypes(t)
	sshtest.Write(t, s.SSHConfig(), "StrictHostKeyChecking yes\n")
	name := knownName("127.0.0.1", s.Port)
	for _, key := range s.HostKeys {
		for _, names := range []string{name, "other," + name, "[127.0.0.?]:*,!other", "127.0.0.1"} {
			sshtest.Write(t, s.KnownHosts(), "a malformed line\n# comment\n"+names+" "+publicKey(t, key)+" a long comment\r\n")
			require.NoError(t, try(t, s, s.SSH(0)), "%s %s", names, publicKey(t, key))
		}
	}
	sshtest.Write(t, s.KnownHosts(), "*,!*127.0.0.1* "+publicKey(t, s.HostKeys[0]))
	require.ErrorIs(t, try(t, s, s.SSH(0)), remote.ErrHostKey)
}

func TestHashedKnownHosts(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{})
	sshtest.Write(t, s.KnownHosts(), fmt.Sprintf("%s %s\n%s %s\n",
		knownName("127.0.0.1", s.Port), publicKey(t, s.HostKeys[1]), knownName("127.0.0.2", s.Port), publicKey(t, newKey(t, "ed25519", ""))))
	sshtest.Run(t, "ssh-keygen", "-H", "-f", s.KnownHosts())
	sshtest.Write(t, s.SSHConfig(), "HashKnownHosts yes\n")
	require.NoError(t, try(t, s, s.SSH(0)))
	require.ErrorIs(t, try(t, s, s.SSH(1)), remote.ErrHostKey)
	require.NoError(t, try(t, s, s.SSH(2)))
	require.Equal(t, 3, strings.Count(sshtest.Read(t, s.KnownHosts()), "|1|"))
	sshtest.Run(t, "ssh-keygen", "-F", knownName("127.0.0.3", s.Port), "-f", s.KnownHosts())
}

func TestUnknownKeyIsRecordedAndChangedKeyRefused(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		for _, address := range []string{"localhost", "127.0.0.1", "::1"} {
			t.Run(address, func(t *testing.T) {
				var cfg sshtest.Config
				port := sshtest.FreePort(t)
				if address == "::1" {
					l, err := net.Listen("tcp", "[::1]:0")
					if err != nil {
						sshtest.Unavailable(t, "no IPv6 loopback")
					}
					require.NoError(t, l.Close())
					cfg.Lines = []string{fmt.Sprintf("ListenAddress [::1]:%d", port)}
				}
				s := sshtest.Start(t, cfg)
				if address != "::1" {
					port = s.Port
				}
				to, name := at(transport(s, 0), address, port), knownName(address, port)
				sshtest.Write(t, s.SSHConfig(), "StrictHostKeyChecking no\nUpdateHostKeys no\nCheckHostIP no\n")
				require.NoError(t, try(t, s, to))
				require.NoError(t, try(t, s, to))
				require.Equal(t, name+" "+publicKey(t, s.HostKeys[0])+"\n", sshtest.Read(t, s.KnownHosts()))

				for _, kind := range []string{"ed25519", "rsa"} {
					old := name + " " + publicKey(t, newKey(t, kind, "")) + "\n"
					sshtest.Write(t, s.KnownHosts(), old)
					before := logged(s, "Connection from")
					err := try(t, s, to)
					require.ErrorIs(t, err, remote.ErrHostKey)
					require.ErrorContains(t, err, s.KnownHosts()+":1")
					require.Equal(t, before+1, logged(s, "Connection from"), "no retry")
					require.Equal(t, old, sshtest.Read(t, s.KnownHosts()))
				}
			})
		}
	})
}

func TestChangedKeyBehindBastion(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s, bastion := sshtest.Start(t, sshtest.Config{}), sshtest.Start(t, sshtest.Config{})
		sshtest.Write(t, s.SSHConfig(), "Host 127.0.0.1\nProxyJump jump\n"+jumpHost(s, bastion, bastion.KeyPath))
		require.NoError(t, try(t, s, transport(s, 0)))
		require.Equal(t, 1, logged(bastion, "Accepted publickey"))
		for _, name := range []string{knownName("127.0.0.1", s.Port), knownName("127.0.0.9", bastion.Port)} {
			sshtest.Write(t, s.KnownHosts(), name+" "+publicKey(t, newKey(t, "ed25519", ""))+"\n")
			require.ErrorIs(t, try(t, s, transport(s, 0)), remote.ErrHostKey)
		}
	})
}

func TestStrictCheckingRefusesUnknownKeys(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{})
		sshtest.Write(t, s.SSHConfig(), "Host 127.*\n  StrictHostKeyChecking yes\n")
		require.ErrorIs(t, try(t, s, transport(s, 0)), remote.ErrHostKey)
		require.NoFileExists(t, s.KnownHosts())
	})
}

func TestHostCertificatesAndRevocation(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		ca, key := newKey(t, "ed25519", ""), newKey(t, "ecdsa", "")
		sshtest.Run(t, "ssh-keygen", "-s", ca, "-h", "-I", "host", "-n", "127.0.0.1", key+".pub")
		s := sshtest.Start(t, sshtest.Config{HostKeys: []string{newKey(t, "ed25519", ""), key}, Lines: []string{"HostCertificate " + key + "-cert.pub"}})
		sshtest.Write(t, s.SSHConfig(), "StrictHostKeyChecking yes\n")
		authority := "@cert-authority 127.0.0.* " + publicKey(t, ca) + "\n"
		sshtest.Write(t, s.KnownHosts(), authority)
		require.NoError(t, try(t, s, transport(s, 0)))
		require.ErrorIs(t, try(t, s, transport(s, 1)), remote.ErrHostKey, "another principal")

		authority = "@cert-authority * " + publicKey(t, ca) + "\n"
		for _, text := range []string{
			"@cert-authority * " + publicKey(t, newKey(t, "ed25519", "")),
			authority + "@revoked * " + publicKey(t, ca),
			authority + "@revoked * " + publicKey(t, key),
			"* " + publicKey(t, key) + "\n@revoked * " + publicKey(t, key),
		} {
			sshtest.Write(t, s.KnownHosts(), text+"\n")
			require.ErrorIs(t, try(t, s, transport(s, 0)), remote.ErrHostKey, text)
		}
	})
}

func TestHostKeyPin(t *testing.T) {
	t.Parallel()
	s := startWithAllKeyTypes(t)
	pin := func(text string) error {
		to := s.SSH(0)
		to.SSH.HostKey = text
		return try(t, s, to)
	}
	fingerprint := func(key string) string { return strings.Fields(sshtest.Run(t, "ssh-keygen", "-lf", key))[1] }
	for _, key := range s.HostKeys {
		require.NoError(t, pin(publicKey(t, key)+" root@host"))
		require.NoError(t, pin(fingerprint(key)))
	}
	for _, wrong := range []string{publicKey(t, s.KeyPath), fingerprint(s.KeyPath)} {
		err := pin(wrong)
		require.ErrorIs(t, err, remote.ErrHostKey)
		require.ErrorContains(t, err, fingerprint(s.HostKeys[0]))
	}
	require.ErrorContains(t, pin("aa:bb"), "hostKey must be")
	require.NoFileExists(t, s.KnownHosts())
}

// Dialers share nothing, so each stands for a run of its own.
func TestParallelRunsKeepKnownHostsWhole(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{})
	want := []string{"old " + publicKey(t, s.KeyPath)}
	file := sshtest.Write(t, filepath.Join(s.Dir, "other hosts"), want[0])
	const hosts = 8
	var logins errgroup.Group
	for range 4 {
		d := newDialer(t, s, remote.Options{Environ: config.Environ{"SSH_KNOWN_HOSTS": file}})
		for n := range hosts {
			logins.Go(func() error { return logIn(t, d, s.SSH(n)) })
		}
	}
	require.NoError(t, logins.Wait())
	for n := range hosts {
		want = append(want, knownName(sshtest.Address(n), s.Port)+" "+publicKey(t, s.HostKeys[0]))
	}
	require.ElementsMatch(t, append(want, ""), strings.Split(sshtest.Read(t, file), "\n"))
}

func logIn(t testing.TB, d *remote.Dialer, to config.Transport) error {
	_, err := d.Connect(t.Context(), to)
	return err
}
