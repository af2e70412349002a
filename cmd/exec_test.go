//go:build linux

package cmd

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

// loopbackHosts returns a file whose hosts are one sshd on loopback. Each has its own fields.
func loopbackHosts(t *testing.T, fields ...string) (*sshtest.Server, string) {
	server, file := sshtest.Start(t, sshtest.Config{}), "spec:\n  hosts:\n"
	t.Setenv("HOME", server.ClientHome)
	for i, own := range fields {
		port := server.Port
		if strings.Contains(own, "off") {
			port = sshtest.FreePort(t)
		}
		file += fmt.Sprintf("    - {ssh: {address: 127.0.0.%d, port: %d, user: %s, keyPath: %s}, %s}\n", i+1, port, server.User, server.KeyPath, own)
	}
	return server, file
}

func TestExec(t *testing.T) {
	server, file := loopbackHosts(t, "hostname: c, role: controller", "hostname: w1, role: worker", "hostname: w2, role: worker",
		"hostname: off1, role: worker", "hostname: off2, role: worker, maintenance: true")
	exec := func(flags string, argv ...string) (int, string, string) {
		return run(t, file, append(strings.Fields("exec -c - "+flags+" --"), argv...)...)
	}

	t.Run("asks first", func(t *testing.T) {
		code, _, stderr := exec("--limit w1", "touch", "ran")
		require.Equal(t, 1, code)
		require.Contains(t, stderr, "runs a command on 1 host")
		code, stdout, _ := exec("--yes --dry-run --limit !off*", "touch", "ran")
		require.Zero(t, code)
		require.Equal(t, "3 hosts: c, w1, w2\n", stdout)
		code, _, stderr = exec("--yes --limit !w3", "touch", "ran")
		require.Equal(t, 1, code)
		require.Contains(t, stderr, "--limit !w3 matches no")
		require.NoFileExists(t, filepath.Join(server.Home, "ran"))
	})
	t.Run("keeps arguments intact", func(t *testing.T) {
		code, stdout, stderr := exec("-y --limit controller -o json", "printf", "[%s]", "a b", "", "$HOME;*", "it's\n", "--limit", "--", "-h")
		require.Zero(t, code, stderr)
		var doc struct{ Results []json.RawMessage }
		require.NoError(t, json.Unmarshal([]byte(stdout), &doc))
		require.Len(t, doc.Results, 1)
		require.JSONEq(t, `{"host": "c", "exitCode": 0, "output": "[a b][][$HOME;*][it's\n][--limit][--][-h]"}`, string(doc.Results[0]))
	})
	t.Run("folds output and lists failures", func(t *testing.T) {
		code, stdout, stderr := exec("-y", "sh", "-c", `case $SSH_CONNECTION in *' 127.0.0.3 '*) echo broken >&2; exit 7;; esac; printf 'a\tb\033[2J\n'`)
		require.Equal(t, 1, code)
		require.Equal(t, "2 hosts: c, w1\n  a\tb\\x1b[2J\n\n1 host: w2\n  broken\n  (exit status 7)\n", stdout)
		require.Contains(t, stderr, "Error: host w2: exec: exit status 7")
		require.Contains(t, stderr, "Error: host off1: exec: ")
		require.Contains(t, stderr, "Notice: host off2: is in maintenance")
	})
	t.Run("runs side by side", func(t *testing.T) {
		require.NoError(t, os.Mkdir(filepath.Join(server.Home, "arrived"), 0o700))
		code, _, stderr := exec("-y --timeout 1m --limit !off*", "sh", "-c", `touch arrived/$$; until [ "$(ls arrived | wc -l)" = 3 ]; do sleep 0.05; done`)
		require.Zero(t, code, stderr)
	})
}
