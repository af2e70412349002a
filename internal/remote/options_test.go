//go:build linux

package remote_test

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

func TestSSHOptionsOverrideSSHConfig(t *testing.T) {
	t.Parallel()
	s, other := sshtest.Start(t, sshtest.Config{}), sshtest.Start(t, sshtest.Config{})
	sshtest.Write(t, s.SSHConfig(), "StrictHostKeyChecking no\nUser nobody-here\nPort "+strconv.Itoa(other.Port)+"\n")
	direct, known := s.SSH(0).SSH, filepath.Join(t.TempDir(), "known hosts")
	options := map[string]string{
		"HostName": direct.Address, "Port": strconv.Itoa(direct.Port), "User": direct.User, "IdentityFile": direct.KeyPath,
		"UserKnownHostsFile": `"` + known + `"`, "HostKeyAlias": "stable-name", "StrictHostKeyChecking": "yes",
	}
	to := config.Transport{SSH: &config.SSH{Address: other.SSH(1).SSH.Address, Options: options}}
	overridden := "SSH_KNOWN_HOSTS=" + s.KnownHosts()
	require.ErrorIs(t, try(t, s, to, overridden), remote.ErrHostKey)

	options["StrictHostKeyChecking"] = "accept-new"
	require.NoError(t, try(t, s, to, overridden))
	require.Equal(t, "stable-name "+publicKey(t, s.HostKeys[0])+"\n", sshtest.Read(t, known))
}
