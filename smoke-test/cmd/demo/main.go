//go:build linux

// Command demo builds a cluster with nodectl on three test hosts, and edits its labels.
//
//	demo NODECTL FILE
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// stage is where the demo's commands run.
type stage struct {
	command func(ctx context.Context, name string, args ...string) *exec.Cmd
	env     []string
	// applyFlags are added to the first apply.
	applyFlags []string
	close      func() error
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	if len(os.Args) != 3 {
		return errors.New("usage: demo NODECTL FILE")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "nodectl-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Scratch space.

	setUp := onHosts
	if why := bed.HostsUnavailable(); why != nil {
		fmt.Printf("No test hosts (%v), so this shows the API half alone, on a loopback server.\n", why)
		setUp = onLoopback
	}
	fmt.Println("Setting up. The first time, that downloads and builds for a few minutes.")
	s, err := setUp(ctx, dir)
	if s.close != nil {
		defer func() { err = errors.Join(err, s.close()) }()
	}
	if err != nil {
		return err
	}
	return s.play(ctx, dir, os.Args[1], os.Args[2])
}

func settings(addresses [3]string, cniConfig string) []string {
	return []string{
		"H1=" + addresses[0], "H2=" + addresses[1], "H3=" + addresses[2], "TERM=" + os.Getenv("TERM"), "NO_COLOR=" + os.Getenv("NO_COLOR"),
		"MIRROR=" + bed.MirrorURL, "CONTAINERD_CONFIG=" + bed.ContainerdConfig, "CNI_CONFIG=" + cniConfig,
	}
}

func onHosts(ctx context.Context, _ string) (stage, error) {
	network, err := bed.Start(ctx, bed.Options{})
	if err != nil {
		return stage{}, err
	}
	s := stage{command: network.Command, close: network.Close, applyFlags: []string{"--kubeconfig-out", "admin.conf"}}
	hosts, err := network.Add(ctx, bed.Bare, 3)
	if err != nil {
		return s, err
	}
	s.env = append(settings([3]string{hosts[0].Address, hosts[1].Address, hosts[2].Address}, hosts[0].CNIConfig()), "KUBECONFIG=admin.conf")
	return s, nil
}

func onLoopback(ctx context.Context, dir string) (stage, error) {
	server, err := bed.StartAPIServer(ctx)
	if err != nil {
		return stage{}, err
	}
	s := stage{close: server.Stop}
	programs, err := bed.Programs(ctx, bed.DefaultVersion)
	s.command = func(ctx context.Context, name string, args ...string) *exec.Cmd {
		if name == "kubectl" {
			name = filepath.Join(programs, name)
		}
		return exec.CommandContext(ctx, name, args...)
	}
	s.env = append(settings([3]string{"127.0.0.1", "127.0.0.2", "127.0.0.3"}, "{}"),
		"HOME="+dir, "KUBECONFIG="+server.Admin.Kubeconfig, "NODECTL_KUBECONFIG="+server.Admin.Kubeconfig, "NODECTL_API_ONLY=true")
	for _, name := range []string{"h1", "h2", "h3"} {
		if err == nil {
			_, err = server.Client.CoreV1().Nodes().Create(ctx, bed.NewNode(name), meta.CreateOptions{})
		}
	}
	return s, err
}

func (s stage) play(ctx context.Context, dir, nodectl, example string) error {
	nodectl, err := filepath.Abs(nodectl)
	if err != nil {
		return err
	}
	original, err := os.ReadFile(example)
	if err != nil {
		return err
	}
	const before, after = "labels: [rack=r1]", "labels: [rack=r2, topology.kubernetes.io/zone=b]"
	edited := strings.Replace(string(original), before, after, 1)
	for _, scene := range []struct {
		caption, file string
		command       []string
	}{
		{"Day one, with " + example, string(original), []string{nodectl, "plan"}},
		{"", string(original), append([]string{nodectl, "apply"}, s.applyFlags...)},
		{"Day two: h2 gets " + after, edited, []string{nodectl, "apply"}},
		{"Nothing is left to do", edited, []string{nodectl, "plan", "--detailed-exitcode"}},
		{"", edited, []string{nodectl, "status"}},
		{"", edited, []string{"kubectl", "get", "nodes", "-L", "rack,topology.kubernetes.io/zone,node.kubernetes.io/pool"}},
	} {
		if scene.caption != "" {
			fmt.Printf("\n# %s\n", scene.caption)
		}
		fmt.Printf("\n$ %s %s\n", filepath.Base(scene.command[0]), strings.Join(scene.command[1:], " "))
		command := s.command(ctx, scene.command[0], scene.command[1:]...)
		command.Env = append(command.Env, s.env...)
		command.Dir, command.Stdout, command.Stderr = dir, os.Stdout, os.Stderr
		if err := errors.Join(os.WriteFile(filepath.Join(dir, "cluster.yaml"), []byte(scene.file), 0o600), command.Run()); err != nil {
			return err
		}
	}
	return nil
}
