//go:build linux

package remote_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

func TestTransportLike(t *testing.T) {
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	sshtest.Write(t, filepath.Join(home, ".ssh", "config"), `Host first
		HostName first.example
		User ops
		Port 2222
		IdentityFile "~/my key"
		ProxyJump jump
	Host own
		User other
		Port 22
		IdentityFile ~/own
		ProxyJump none
	Host piped
		ProxyCommand true
	Host *
		User fallback
		IdentitiesOnly yes
	`)
	dialer := remote.NewDialer(remote.Options{Environ: config.Environ{"HOME": home}})
	defer dialer.Close()
	first, key := config.SSH{Address: "first"}, `"~/my key"`

	require.Equal(t, &first, dialer.TransportLike(first, "first").SSH)
	require.Equal(t, &config.SSH{Address: "own"}, dialer.TransportLike(first, "own").SSH)
	require.Equal(t, &config.SSH{Address: "new", User: "ops", Port: 2222, Options: map[string]string{"IdentityFile": key, "ProxyJump": "jump"}}, dialer.TransportLike(first, "new").SSH)
	given := config.SSH{Address: "first", User: "me", Port: 23, KeyPath: "/key", Bastion: &config.SSH{Address: "b"}}
	require.Equal(t, &config.SSH{Address: "new", User: "me", Port: 23, KeyPath: "/key", Bastion: given.Bastion}, dialer.TransportLike(given, "new").SSH)
	require.Equal(t, config.Transport{OpenSSH: &config.OpenSSH{Address: "piped", User: "me"}}, dialer.TransportLike(config.SSH{Address: "piped", User: "me"}, "piped"))
}
