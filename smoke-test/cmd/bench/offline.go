//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
)

func hostsFile(hosts int) string {
	return "spec:\n  groups: [{name: metal, labels: [pool=metal]}]\n  hosts:\n" + lines(hosts, func(i int) string {
		return fmt.Sprintf(`    - role: worker
      groups: [metal]
      ssh: {address: n%d.example.com, user: ops}
      labels: {install: [rack=r%d], apply: [slot=s%d], delete: [old]}`, i, i/40, i%40)
	})
}

func (b *bench) offline(ctx context.Context) error {
	run := func(name, program string, args ...string) contender {
		return just(name, func() *exec.Cmd { return b.local(ctx, program, args...) })
	}
	for _, n := range []int{5000, 50000} {
		err := b.write("hosts.yaml", hostsFile(n))
		if err == nil {
			err = b.race(fmt.Sprintf("validate, %d hosts", n), b.rounds,
				run("nodectl", b.nodectl, "validate", "-c", "hosts.yaml"), run("floor: yaml.v3 parse", b.floor, "parse", "hosts.yaml"))
		}
		if err != nil {
			return err
		}
	}
	if err := b.limits(ctx); err != nil {
		return err
	}
	return b.race("start-up", 5*b.rounds,
		run("nodectl version", b.nodectl, "version"),
		run("nodectl completing a flag", b.nodectl, "__complete", "apply", "--l"),
		run("kubectl version --client", b.kubectl, "version", "--client"))
}
