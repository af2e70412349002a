//go:build linux

package remote_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

const (
	sudoAll      = "ops ALL=(ALL) NOPASSWD: ALL"
	sudoPassword = "ops ALL=(ALL) ALL"
	doasAll      = "permit nopass ops"
)

func requireRoot(t *testing.T, s *sshtest.Server, conn *remote.Conn) {
	t.Helper()
	require.Equal(t, "0\nC\n"+s.Home+"\n/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n",
		run(t, conn, remote.Command{Script: `id -u; echo $LC_ALL; pwd; echo $PATH | cut -d: -f1-6`}))
	requireVerbatim(t, conn, false)
}

func TestBecomingRoot(t *testing.T) {
	t.Parallel()
	for name, account := range map[string]sshtest.Account{
		"sudo":                        {Sudoers: sudoAll},
		"doas":                        {Doas: doasAll},
		"sudo where doas refuses":     {Sudoers: sudoAll, Doas: "deny ops"},
		"doas where sudo wants a key": {Sudoers: sudoPassword, Doas: doasAll},
	} {
		t.Run(name, func(t *testing.T) {
			s := sshtest.Start(t, sshtest.Config{Account: &account})
			conn := connect(t, s, s.SSH(0))
			requireRoot(t, s, conn)
			require.Equal(t, "ops\n", run(t, conn, asUser("id -un")))
			_, err := conn.Run(t.Context(), remote.Command{Script: "exit 1"})
			require.Equal(t, &remote.ExitError{Code: 1}, err)
		})
	}
}

func TestRootNeedsNoSudo(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{Account: &sshtest.Account{}})
	s.User = "root"
	requireRoot(t, s, connect(t, s, s.SSH(0)))
}

func TestNoRootFailsAtOnce(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		for want, account := range map[string]sshtest.Account{
			"sudo: a password is required":  {Sudoers: sudoPassword},
			"you must have a tty":           {Sudoers: "Defaults requiretty\n" + sudoAll},
			"doas: Authentication required": {Doas: "permit ops"},
			"found neither sudo nor doas":   {},
		} {
			s := sshtest.Start(t, sshtest.Config{Account: &account})
			_, err := connect(t, s, transport(s, 0)).Run(t.Context(), remote.Command{Script: "true"})
			require.ErrorIs(t, err, remote.ErrNoRoot)
			require.ErrorContains(t, err, want)
			require.Equal(t, 1, logged(s, "Starting session"))
		}
	})
}

func TestLoginShellsBannersAndLocalesChangeNothing(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		const noise = "echo welcome; printf 'no newline'; sh -c 'echo warning >&2'; cd /\n"
		for _, shell := range []struct{ name, profile, text string }{
			{"dash", "", ""},
			{"busybox", "", ""},
			{"bash", ".bashrc", noise + "export LC_ALL=C.UTF-8; trap 'echo goodbye' EXIT\n"},
			{"zsh", ".zshenv", noise + "export LC_ALL=C.UTF-8\n"},
			{"tcsh", ".tcshrc", noise + "setenv LC_ALL C.UTF-8\n"},
			{"fish", ".config/fish/config.fish", noise + "set -x LC_ALL C.UTF-8\n"},
		} {
			t.Run(shell.name, func(t *testing.T) {
				account := &sshtest.Account{Shell: shell.name, Sudoers: sudoAll}
				if shell.name == "busybox" || shell.name == "bash" {
					account.Sh = shell.name
				}
				if shell.name == "busybox" {
					account.Shell = "sh"
				}
				banner := sshtest.Write(t, filepath.Join(t.TempDir(), "banner"), "Authorised use only\n")
				s := sshtest.Start(t, sshtest.Config{Lines: []string{"Banner " + banner}, Account: account})
				conn := connect(t, s, transport(s, 0))
				if shell.profile != "" {
					run(t, conn, asUser(`mkdir -p "$(dirname "$1")"; printf %s "$2" >"$1"`, shell.profile, shell.text))
					require.Equal(t, "C.UTF-8 "+s.Home+"\n", run(t, conn, asUser("echo $LC_ALL $PWD")))
				}
				requireRoot(t, s, conn)
				requireVerbatim(t, conn, true)
				_, err := conn.Run(t.Context(), remote.Command{Script: "echo own >&2; false"})
				require.EqualError(t, err, "own")
			})
		}
	})
}

func TestLoginThatRunsNoCommandIsAnError(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{Lines: []string{"ForceCommand echo Please login as the user ubuntu"}})
	_, err := connect(t, s, s.SSH(0)).Run(t.Context(), remote.Command{Script: "true"})
	require.EqualError(t, err, "the login shell did not run the command: Please login as the user ubuntu")
}
