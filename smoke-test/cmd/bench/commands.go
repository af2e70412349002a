//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// commands times each command that needs no hosts, on a small and a large fleet.
func (b *bench) commands(ctx context.Context) error {
	for _, n := range []int{10, 5000} {
		if err := b.withNodes(ctx, n, func(s *seeded) error { return s.eachCommand(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *seeded) eachCommand(ctx context.Context) error {
	dump, err := s.command(ctx, s.kubectl, "get", "nodes", "-o", "yaml").Output()
	err = errors.Join(err, s.write("dump.yaml", string(dump)),
		s.write("cluster.yaml", "metadata: {name: bench}\nspec:\n  groups:\n"+lines(20, func(i int) string {
			return fmt.Sprintf("    - {name: g%d, nodes: ['n*%d'], labels: [team%[1]d=a], annotations: {example.com/note%[1]d: some text}}", i, i%10)
		})+"  hosts:\n"+lines(s.n, func(i int) string {
			return fmt.Sprintf("    - {hostname: n%04d, labels: [rack=r%d, slot=s%d], taints: ['only=r%[2]d:PreferNoSchedule']}", i, i/40, i%40)
		})),
		s.write("inventory.yaml", "all:\n  children:\n    kube_control_plane: {hosts: {n0000: }}\n    kube_node:\n      hosts:\n"+lines(s.n, func(i int) string {
			return fmt.Sprintf("        n%04d: {ansible_host: n%[1]d.example.com, ansible_user: ops, node_labels: {rack: r%d}}", i, i/40)
		})))
	if err != nil {
		return err
	}
	contenders := []contender{s.run(ctx, "floor: one list", s.floor, "list", s.Admin.Kubeconfig)}
	for _, args := range []string{
		"validate", "status", "status -o json", "status n0001", "plan", "plan -o json", "plan -o markdown", "import", "import dump.yaml", "import inventory.yaml",
	} {
		contenders = append(contenders, s.run(ctx, "nodectl "+args, s.nodectl, strings.Fields(args)...))
	}
	report := contender{name: "nodectl report", prepare: func() (*exec.Cmd, error) {
		return s.command(ctx, s.nodectl, "report", "report.tar.gz"), os.RemoveAll(filepath.Join(s.dir, "report.tar.gz"))
	}}
	contenders = append(contenders, report, s.run(ctx, "floor: yaml.v3 parse of dump.yaml", s.floor, "parse", "dump.yaml"))
	return s.race(fmt.Sprintf("each command, %d Nodes that all differ from the file", s.n), s.rounds, contenders...)
}
