//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"testing"

	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

// exec times a command on 100 hosts, which are addresses of one sshd on loopback.
func (b *bench) exec(ctx context.Context) error {
	const hosts = 100
	err := errors.New("sshd didn't start")
	// sshtest needs a test to clean up after. One that takes over a second runs once.
	testing.Init()
	testing.Benchmark(func(t *testing.B) {
		server := sshtest.Start(t, sshtest.Config{Lines: []string{"MaxStartups 100"}})
		sshtest.Write(t, server.SSHConfig(), fmt.Sprintf("Port %d\nUser %s\nIdentityFile %s\nIdentityAgent none\nUserKnownHostsFile %s\nStrictHostKeyChecking accept-new\n",
			server.Port, server.User, server.KeyPath, server.KnownHosts()))
		addresses := make([]string, hosts)
		for i := range addresses {
			addresses[i] = sshtest.Address(i)
		}
		client := func(name, program string, args ...string) contender {
			return just(name, func() *exec.Cmd {
				command := exec.CommandContext(ctx, program, args...)
				command.Env = []string{"HOME=" + server.ClientHome, "PATH=/usr/bin:/bin"}
				return command
			})
		}
		if err = b.write("exec.yaml", "spec:\n  hosts:\n"+lines(hosts, func(i int) string { return "    - ssh: {address: " + addresses[i] + "}" })); err != nil {
			return
		}
		err = b.race(fmt.Sprintf("a command on %d hosts", hosts), b.rounds,
			client("nodectl exec", b.nodectl, "exec", "--yes", "-c", "exec.yaml", "--", "true"),
			client("floor: a built-in login a host", b.floor, append([]string{"login"}, addresses...)...),
			client("floor: an OpenSSH login a host", "sh", append([]string{"-c", `printf '%s\n' "$@" | xargs -P 30 -I HOST ssh -F "$0" HOST :`, server.SSHConfig()}, addresses...)...),
		)
	})
	return err
}
