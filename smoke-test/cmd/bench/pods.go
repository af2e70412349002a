//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

func (b *bench) pods(ctx context.Context) error {
	const nodes, pods = 1000, 50000
	return b.withNodes(ctx, nodes, func(s *seeded) error {
		if err := errors.Join(s.seedPods(ctx, pods), s.write("cluster.yaml", `spec: {groups: [{name: all, nodes: ["*"], taints: ["drain:NoExecute"]}]}`)); err != nil {
			return err
		}
		evicting := func(name string, evicted int, args ...string) contender {
			return just(name, func() *exec.Cmd {
				script := fmt.Sprintf(`"$@" | grep -q ' %d pods evicted'`, evicted)
				return s.command(ctx, "/bin/sh", append([]string{"-c", script, "sh", s.nodectl, "plan"}, args...)...)
			})
		}
		if _, _, err := s.lap(evicting("", pods)); err != nil {
			return fmt.Errorf("the plan doesn't name every pod: %w", err)
		}
		return s.race(fmt.Sprintf("the impact of a NoExecute taint, %d pods on %d Nodes", pods, nodes), s.rounds,
			s.run(ctx, "nodectl plan, every Node", s.nodectl, "plan"),
			evicting("nodectl plan, one Node", pods/nodes, "--limit", "n0007"),
			s.run(ctx, "kubectl get pods -A", s.kubectl, "get", "pods", "-A"))
	})
}

func (s *seeded) seedPods(ctx context.Context, n int) error {
	_, err := s.Client.CoreV1().ServiceAccounts("default").Create(ctx, &core.ServiceAccount{Name: "default"}, meta.CreateOptions{})
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(32)
	for i := range n {
		group.Go(func() error {
			_, err := s.Client.CoreV1().Pods("default").Create(ctx, &core.Pod{
				Name: fmt.Sprint("p", i), Labels: map[string]string{"app": fmt.Sprint("a", i%500)},
				Spec: core.PodSpec{NodeName: fmt.Sprintf("n%04d", i%s.n), Containers: []core.Container{{Name: "pause", Image: bed.PauseImage}}},
			}, meta.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}
