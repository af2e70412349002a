//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// seeded is an API server with n Nodes.
type seeded struct {
	*bench
	*bed.APIServer
	n int
	// value is what the label rack starts with on every Node.
	value string
}

func (b *bench) withNodes(ctx context.Context, n int, do func(*seeded) error) error {
	server, err := bed.StartAPIServer(ctx)
	if err != nil {
		return err
	}
	if _, err = server.SeedNodes(ctx, n); err == nil {
		err = do(&seeded{bench: b, APIServer: server, n: n})
	}
	return errors.Join(err, server.Stop())
}

func (s *seeded) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := s.local(ctx, program, args...)
	command.Env = append(command.Env, "KUBECONFIG="+s.Admin.Kubeconfig, "KUBE_CONFIG_PATH="+s.Admin.Kubeconfig)
	return command
}

func (s *seeded) run(ctx context.Context, name, program string, args ...string) contender {
	return just(name, func() *exec.Cmd { return s.command(ctx, program, args...) })
}

// declare writes the label of every Node in each tool's own form.
func (s *seeded) declare(value string) error {
	s.value = value
	return errors.Join(
		s.write("cluster.yaml", "metadata: {name: bench}\nspec:\n  hosts:\n"+lines(s.n, func(i int) string {
			return fmt.Sprintf("    - {hostname: n%04d, labels: [rack=%s-%d]}", i, value, i)
		})),
		s.write("nodes.yaml", lines(s.n, func(i int) string {
			return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: n%04d, labels: {rack: %s-%d}}}", i, value, i)
		})),
		s.write("main.tf", fmt.Sprintf(`resource "kubernetes_labels" "node" {
  count       = %d
  api_version = "v1"
  kind        = "Node"
  force       = true
  metadata { name = format("n%%04d", count.index) }
  labels = { rack = "%s-${count.index}" }
}
`, s.n, value)))
}

// labelled requires so many Nodes to have a rack that starts with the value.
func labelled(ctx context.Context, client kubernetes.Interface, value string, want int) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, meta.ListOptions{})
	if err != nil {
		return err
	}
	got := 0
	for _, node := range nodes.Items {
		if strings.HasPrefix(node.Labels["rack"], value+"-") {
			got++
		}
	}
	if got != want {
		return fmt.Errorf("%d Nodes have the label, not %d", got, want)
	}
	return nil
}

// editing gives every Node a new value. The command's arguments get it in place of VALUE.
func (s *seeded) editing(ctx context.Context, name, program string, args ...string) contender {
	return contender{
		name: name,
		prepare: func() (*exec.Cmd, error) {
			err := s.declare(s.newValue())
			return s.command(ctx, program, strings.Split(strings.ReplaceAll(strings.Join(args, "\n"), "VALUE", s.value), "\n")...), err
		},
		check: func() error { return labelled(ctx, s.Client, s.value, s.n) },
	}
}

func (b *bench) nodes(ctx context.Context, n int) error {
	return b.withNodes(ctx, n, func(s *seeded) error {
		serverSide := []string{"apply", "--server-side", "--force-conflicts", "-f", "nodes.yaml"}
		edit := []contender{
			s.editing(ctx, "nodectl apply", s.nodectl, "apply"),
			s.editing(ctx, "floor: blind patches", s.floor, "patch", s.Admin.Kubeconfig, strconv.Itoa(n), "VALUE"),
			s.editing(ctx, "kubectl label --all", s.kubectl, "label", "nodes", "--all", "--overwrite", "rack=VALUE-all"),
			s.editing(ctx, "kubectl apply --server-side", s.kubectl, serverSide...),
		}
		idle := []contender{
			s.run(ctx, "nodectl apply", s.nodectl, "apply"),
			s.run(ctx, "floor: one list", s.floor, "list", s.Admin.Kubeconfig),
			s.run(ctx, "nodectl plan", s.nodectl, "plan", "--detailed-exitcode"),
			s.run(ctx, "nodectl status", s.nodectl, "status"),
			s.run(ctx, "nodectl status -o json", s.nodectl, "status", "-o", "json"),
			s.run(ctx, "nodectl import", s.nodectl, "import"),
			s.run(ctx, "kubectl apply --server-side", s.kubectl, serverSide...),
		}
		if n > 1000 { // The peers take half a minute a round here, and scale as at 1,000.
			edit, idle = edit[:2], idle[:len(idle)-1]
		} else if s.tofu != "" {
			if err := s.initTofu(ctx); err != nil {
				return err
			}
			edit = append(edit, s.editing(ctx, "tofu apply", s.tofu, "apply", "-auto-approve"))
			idle = append(idle, s.run(ctx, "tofu plan", s.tofu, "plan"))
		}
		if err := s.race(fmt.Sprintf("a new label value on each of %d Nodes", n), s.rounds, edit...); err != nil {
			return err
		}
		// Whoever came last may have left other values than the files declare.
		if _, _, err := s.lap(edit[len(edit)-1]); err != nil {
			return err
		}
		if err := s.race(fmt.Sprintf("nothing to do, %d Nodes", n), s.rounds, idle...); err != nil {
			return err
		}
		return errors.Join(s.largePlans(ctx), s.neighbour(ctx), s.watch(ctx))
	})
}

// initTofu takes the provider from the directory in NODECTL_TEST_TOFU_PLUGINS, if that is set.
func (s *seeded) initTofu(ctx context.Context) error {
	args := []string{"init"}
	if plugins := os.Getenv("NODECTL_TEST_TOFU_PLUGINS"); plugins != "" {
		args = append(args, "-plugin-dir", plugins)
	}
	if err := s.declare(s.newValue()); err != nil {
		return err
	}
	_, _, err := s.time(s.command(ctx, s.tofu, args...))
	return err
}

func (s *seeded) largePlans(ctx context.Context) error {
	if _, _, err := s.lap(s.editing(ctx, "", s.nodectl, "apply")); err != nil {
		return err
	}
	if err := errors.Join(s.declare(s.newValue()), s.write("bare.yaml", `{metadata: {name: bench}, spec: {groups: [{name: all, nodes: ["*"]}]}}`)); err != nil {
		return err
	}
	return s.race(fmt.Sprintf("a plan that changes all %d Nodes", s.n), s.rounds,
		s.run(ctx, "nodectl plan", s.nodectl, "plan"),
		s.run(ctx, "floor: one list", s.floor, "list", s.Admin.Kubeconfig),
		s.run(ctx, "nodectl plan -o json", s.nodectl, "plan", "-o", "json"),
		s.run(ctx, "nodectl plan --prune", s.nodectl, "plan", "--prune", "-c", "bare.yaml"))
}
