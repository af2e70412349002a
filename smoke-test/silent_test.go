//go:build linux

package smoke

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

func TestResultsDoNotWaitForASilentHost(t *testing.T) {
	s, sshd := newServer(t, "live", "silent"), sshtest.Start(t, sshtest.Config{})
	start := func(command string) (p *process, relay *sshtest.Relay, open func()) {
		relay, open = sshtest.NewDeafRelay(t, sshd.Port)
		s.write(`spec:
  groups: [{name: all, nodes: ["*"], labels: [fresh=yes]}]
  hosts:
    - {hostname: live, ssh: {address: 127.0.0.2, port: %d, user: %[3]s, keyPath: %[4]s}}
    - {hostname: silent, ssh: {address: 127.0.0.1, port: %[2]d, user: %[3]s, keyPath: %[4]s}}
`, sshd.Port, relay.Port, sshd.User, sshd.KeyPath)
		p = s.start("", command)
		p.await("So far, with no answer from 1 host: silent")
		return p, relay, open
	}
	for command, early := range map[string]string{"status": `(?m)^live\s`, "plan": `\+ label fresh`} {
		p, relay, _ := start(command)
		relay.Close()
		result := p.wait()
		require.Equal(t, 1, result.code)
		require.Regexp(t, early, result.stderr)
		require.Regexp(t, early, result.stdout)
		require.Regexp(t, `host silent: connect: .*refused`, result.stderr)

		p, _, open := start(command)
		open()
		require.NotContains(t, p.wait().String(), "host silent: connect", "a host that answers late is in the result")
	}
}
