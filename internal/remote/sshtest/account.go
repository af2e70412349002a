//go:build linux

package sshtest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// Account is an unprivileged user "ops", who exists only in the mount
// namespace of one sshd.
type Account struct {
	// Shell is the name of the login shell. The default is sh.
	Shell string
	// Sudoers and Doas are the rules for each. With none, that program is missing.
	Sudoers, Doas string
	// Sh names a shell to take the place of /bin/sh.
	Sh string
}

const accountID = 54321

// isolate returns a command prefix that runs a command in the namespace where the account exists.
func (s *Server) isolate(a Account) []string {
	t := s.t
	if os.Geteuid() != 0 || exec.Command("unshare", "--mount", "true").Run() != nil {
		Unavailable(t, "a private account needs root and a mount namespace")
	}
	find := func(program string) string {
		Need(t, program)
		path, _ := exec.LookPath(program)
		return path
	}
	hostname, err := os.Hostname()
	require.NoError(t, err)
	s.User = "ops"
	require.NoError(t, os.Chown(s.Home, accountID, accountID))

	etc := filepath.Join(s.Dir, "etc")
	for name, text := range map[string]string{
		"passwd": fmt.Sprintf("root:x:0:0::%s:/bin/sh\nsshd:x:100:100::/run/sshd:/bin/false\nops:x:%d:%[2]d::%s:%s\n",
			s.Dir, accountID, s.Home, find(cmp.Or(a.Shell, "sh"))),
		"shadow":    "root:*:19000::::::\nops:*:19000::::::\n",
		"group":     fmt.Sprintf("root:x:0:\nops:x:%d:\n", accountID),
		"hosts":     "127.0.0.1 localhost " + hostname + "\n", // or sudo asks DNS
		"sudoers":   a.Sudoers + "\n",
		"doas.conf": a.Doas + "\n",
	} {
		Write(t, filepath.Join(etc, name), text)
	}
	script := fmt.Sprintf("mount -t overlay overlay -o lowerdir=%s:/etc /etc; mount -t tmpfs -o mode=755 tmpfs /run; mkdir /run/sshd; ", etc)
	for program, rules := range map[string]string{"sudo": a.Sudoers, "doas": a.Doas} {
		if rules != "" {
			Need(t, program)
		} else if path, err := exec.LookPath(program); err == nil {
			script += "mount --bind /dev/null " + path + "; "
		}
	}
	if a.Sh != "" {
		script += "mount --bind " + find(a.Sh) + " /bin/sh; "
	}
	return []string{"unshare", "--mount", "--propagation", "private", "sh", "-ec", script + `exec "$@"`, "sh"}
}
