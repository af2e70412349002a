//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
)

// groups plans files whose groups each give a label to every Node.
func (b *bench) groups(ctx context.Context) error {
	return b.withNodes(ctx, 1000, func(s *seeded) error {
		var contenders []contender
		for _, n := range []int{100, 1000} {
			name := fmt.Sprintf("groups-%d.yaml", n)
			err := s.write(name, "metadata: {name: bench}\nspec:\n  groups:\n"+lines(n, func(i int) string {
				return fmt.Sprintf("    - {name: g%d, nodes: ['*'], labels: [k%[1]d=v]}", i)
			}))
			if err != nil {
				return err
			}
			contenders = append(contenders, s.run(ctx, fmt.Sprintf("nodectl plan, %d groups", n), s.nodectl, "plan", "-c", name))
		}
		return s.race("overlapping groups on 1000 Nodes", s.rounds, contenders...)
	})
}

// manifests checks objects that have not changed.
func (b *bench) manifests(ctx context.Context) error {
	return b.withNodes(ctx, 1, func(s *seeded) error {
		err := errors.Join(
			s.write("cluster.yaml", "metadata: {name: bench}\nspec: {manifests: [objects.yaml]}"),
			s.write("objects.yaml", lines(500, func(i int) string {
				return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: d%d}, spec: {selector: {matchLabels: {app: d%[1]d}}, template: {
  metadata: {labels: {app: d%[1]d}}, spec: {containers: [{name: main, image: "main:1", ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5}}}]}}}}`, i)
			})))
		if err == nil {
			_, _, err = s.time(s.command(ctx, s.nodectl, "apply"))
		}
		if err != nil {
			return err
		}
		return s.race("nothing to do, 500 manifests", s.rounds,
			s.run(ctx, "nodectl plan", s.nodectl, "plan", "--detailed-exitcode"),
			s.run(ctx, "kubectl get", s.kubectl, "get", "-o", "name", "-f", "objects.yaml"),
			s.run(ctx, "kubectl apply --dry-run=server", s.kubectl, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "objects.yaml"))
	})
}
