//go:build linux

package remote_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

func wrongKeys(t *testing.T, count int) (keys []string) {
	for range count {
		keys = append(keys, newKey(t, "ed25519", ""))
	}
	return keys
}

func TestKeyPathBeatsTenWrongAgentKeys(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{})
	agent := startAgent(t, s, append(wrongKeys(t, 10), s.KeyPath)...)
	require.NoError(t, try(t, s, s.SSH(0), agent))
	require.NoError(t, try(t, s, withKey(s.SSH(0), s.KeyPath+".pub")), "the private key is beside it")
	require.NoError(t, os.Remove(s.KeyPath))
	require.NoError(t, try(t, s, withKey(s.SSH(0), s.KeyPath+".pub"), agent), "the private key is in the agent")
	require.Zero(t, logged(s, "Failed publickey"))

	require.ErrorContains(t, try(t, s, withKey(s.SSH(0), s.KeyPath+".pub")), "neither next to it nor in ssh-agent")
	err := try(t, s, withKey(s.SSH(0), ""), agent)
	require.ErrorIs(t, err, remote.ErrLogin)
	require.ErrorContains(t, err, "name the right key with keyPath")
}

func TestAcceptedKeyIsOfferedFirstNextTime(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{})
	key := newKey(t, "rsa", "")
	s.Authorize(key)
	d := newDialer(t, s, remote.Options{Environ: config.ParseEnviron([]string{startAgent(t, s, append(wrongKeys(t, 3), key)...)})})
	for n := range 3 {
		require.NoError(t, logIn(t, d, withKey(s.SSH(n), "")))
	}
	require.Equal(t, 3, logged(s, "Failed publickey"))
}

func TestUserCertificates(t *testing.T) {
	t.Parallel()
	ca := newKey(t, "ed25519", "")
	s := sshtest.Start(t, sshtest.Config{Lines: []string{"TrustedUserCAKeys " + ca + ".pub"}})
	key, locked := newKey(t, "rsa", ""), newKey(t, "ed25519", "secret")
	require.ErrorIs(t, try(t, s, withKey(s.SSH(0), key)), remote.ErrLogin)
	sshtest.Run(t, "ssh-keygen", "-s", ca, "-I", "user", "-n", s.User, key+".pub", locked+".pub")
	require.NoError(t, try(t, s, withKey(s.SSH(0), key)))
	require.NoError(t, try(t, s, withKey(s.SSH(0), key+"-cert.pub")))
	require.NoError(t, try(t, s, withKey(s.OpenSSH(0), key)))
	require.NoError(t, try(t, s, withKey(s.SSH(0), ""), startAgent(t, s, key)))
	d := newDialer(t, s, remote.Options{Passphrase: func(string) ([]byte, error) { return []byte("secret"), nil }})
	require.NoError(t, logIn(t, d, withKey(s.SSH(0), locked)))

	elsewhere := filepath.Join(s.Dir, "certificate")
	require.NoError(t, os.Rename(key+"-cert.pub", elsewhere))
	sshtest.Write(t, s.SSHConfig(), "CertificateFile "+elsewhere)
	require.NoError(t, try(t, s, withKey(s.SSH(0), key)))
}

func TestMissingKeyFileIsNamed(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{})
		missing := filepath.Join(s.Dir, "missing")
		err := try(t, s, withKey(transport(s, 0), missing), startAgent(t, s, s.KeyPath))
		require.ErrorIs(t, err, os.ErrNotExist)
		require.ErrorContains(t, err, missing)
	})
}

func TestPassphraseIsAskedOnce(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{})
	sshtest.NewKey(t, filepath.Join(s.ClientHome, ".ssh", "id_ed25519"), "ed25519", "never needed")
	key := sshtest.NewKey(t, filepath.Join(s.ClientHome, ".ssh", "id_ecdsa"), "ecdsa", "secret")
	s.Authorize(key)
	for _, keyPath := range []string{key, ""} {
		for _, typed := range []string{"secret", "wrong"} {
			var asked atomic.Int32
			d := newDialer(t, s, remote.Options{Passphrase: func(string) ([]byte, error) {
				asked.Add(1)
				return []byte(typed), nil
			}})
			var logins errgroup.Group
			for n := range 4 {
				logins.Go(func() error { return logIn(t, d, withKey(s.SSH(n), keyPath)) })
			}
			if err := logins.Wait(); typed == "secret" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "decrypt the SSH key "+key)
			}
			require.EqualValues(t, 1, asked.Load())
		}
		require.ErrorContains(t, try(t, s, withKey(s.SSH(0), keyPath)), key+" needs a passphrase")
	}
}

func TestRefusalsAreNotRetried(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{})
		require.ErrorIs(t, try(t, s, withKey(transport(s, 0), newKey(t, "ed25519", ""))), remote.ErrLogin)
		require.Equal(t, 1, logged(s, "Connection from"))

		err := try(t, s, at(transport(s, 0), "127.0.0.1", sshtest.FreePort(t)))
		require.ErrorContains(t, err, "onnection refused")
		require.NotContains(t, err.Error(), "MaxStartups")
	})
}

func TestSSHConfigIsHonouredAndTheFileWins(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{})
	first, second := sshtest.Start(t, sshtest.Config{}), sshtest.Start(t, sshtest.Config{})
	require.NoError(t, os.Link(s.KeyPath, filepath.Join(s.ClientHome, "key of 127.0.0.7")))
	sshtest.Write(t, filepath.Join(s.ClientHome, ".ssh", "conf.d", "jumps"), fmt.Sprintf(
		"Host first\n  HostName 127.0.0.1\n  Port %d\n  IdentityFile %s\nHost 127.0.0.8\n  IdentityFile %s\n", first.Port, first.KeyPath, second.KeyPath))
	sshtest.Write(t, s.SSHConfig(), fmt.Sprintf(`Include conf.d/*
Host node-* !node-2 # the rack
	hostname=127.0.0.7
	Port = %d
	User %s
	ProxyJump first,%[2]s@127.0.0.8:%d
Match host 127.0.0.7
	IdentityFile "~/key of %%h"
Host 127.0.0.3
	User nobody-at-all
	Port %d
	IdentityFile /missing
	ProxyJump nobody-at-all@127.0.0.1:%[4]d
`, s.Port, s.User, second.Port, sshtest.FreePort(t)))

	conn := connect(t, s, config.Transport{SSH: &config.SSH{Address: "node-1"}})
	require.Contains(t, run(t, conn, asUser("echo $SSH_CONNECTION")), fmt.Sprint(" 127.0.0.7 ", s.Port))
	require.Equal(t, []int{1, 1}, []int{logged(first, "Accepted publickey"), logged(second, "Accepted publickey")})
	sshtest.Run(t, "ssh-keygen", "-F", knownName("127.0.0.7", s.Port), "-f", s.KnownHosts())

	own := s.SSH(2)
	own.SSH.Bastion = first.SSH(0).SSH
	require.NoError(t, try(t, s, own))
}

func TestUnsupportedSSHConfigPointsToOpenSSH(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{})
	for _, line := range []string{"ProxyCommand false", "RevokedHostKeys /dev/null", "UserKnownHostsFile ~/%C"} {
		sshtest.Write(t, s.SSHConfig(), "Host *\n"+line)
		err := try(t, s, s.SSH(0))
		require.ErrorContains(t, err, s.SSHConfig()+":2")
		require.ErrorContains(t, err, "use the openSSH transport")
	}
	require.Zero(t, logged(s, "Connection from"))

	sshtest.Write(t, s.SSHConfig(), "Match exec \"on vpn\"\nProxyJump nowhere\nForwardAgent yes\nHost other\nProxyCommand false\n")
	log, warnings := test.NewNullLogger()
	d := newDialer(t, s, remote.Options{Log: log})
	require.NoError(t, logIn(t, d, s.SSH(0)))
	require.NoError(t, logIn(t, d, s.SSH(1)))
	require.Len(t, warnings.AllEntries(), 1)
	require.Regexp(t, `config:2: ProxyJump is ignored.*openSSH`, warnings.LastEntry().Message)
}

func TestOpenSSHAddressIsNeverAnOption(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{})
	require.ErrorContains(t, try(t, s, at(s.OpenSSH(0), "-V", s.Port)), "cannot start with a dash")
}
