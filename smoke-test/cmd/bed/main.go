//go:build linux

// Command bed runs the test bed's hosts for people to try things on.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

const usage = `usage:
  bed prepare              fill the cache
  bed up [FLAGS] N         run N hosts until interrupted; -h lists the flags
  bed run COMMAND...       run a client on the hosts' network
  bed exec HOST COMMAND... run a command on a host, as root`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 1 && args[0] == "prepare":
		return bed.Prepare(ctx)
	case len(args) > 1 && args[0] == "up":
		return up(ctx, args[1:])
	case len(args) > 1 && args[0] == "run":
		running, err := bed.Attach()
		if err != nil {
			return err
		}
		return become(running.Command(ctx, args[1], args[2:]...))
	case len(args) > 2 && args[0] == "exec":
		running, err := bed.Attach()
		if err != nil {
			return err
		}
		cmd, err := running.HostCommand(ctx, args[1], args[2:]...)
		if err != nil {
			return err
		}
		return become(cmd)
	}
	return errors.New(usage)
}

// become replaces this process with cmd, so that cmd gets the terminal, the signals and the exit code.
func become(cmd *exec.Cmd) error {
	return syscall.Exec(cmd.Path, cmd.Args, append(cmd.Env, "TERM="+os.Getenv("TERM")))
}

func up(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("bed up", flag.ExitOnError)
	kind := flags.String("kind", "", "bare, debian13, prepared or k0s (default: what -cluster needs, else bare)")
	cluster := flags.String("cluster", "", "build a kubeadm or k0s cluster, with h1 as its controller")
	version := flags.String("version", bed.DefaultVersion, "the Kubernetes version on the hosts")
	_ = flags.Parse(args) // exits on an error
	n, err := strconv.Atoi(flags.Arg(0))
	if err != nil || flags.NArg() != 1 {
		return errors.New(usage)
	}
	suited, known := map[string]bed.Kind{"": bed.Bare, "kubeadm": bed.Prepared, "k0s": bed.K0s}[*cluster]
	if !known {
		return fmt.Errorf("-cluster must be kubeadm or k0s, not %q", *cluster)
	}
	k0s := os.Getenv(bed.K0sVariable)
	if *cluster == "k0s" && k0s == "" {
		return fmt.Errorf("-cluster k0s needs %s to name a k0s binary", bed.K0sVariable)
	}

	b, err := bed.Start(ctx, bed.Options{Version: *version})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	hosts, err := b.Add(ctx, cmp.Or(bed.Kind(*kind), suited), n)
	if err != nil {
		return err
	}
	if *cluster != "" {
		if err := buildCluster(ctx, *cluster, k0s, hosts, b.Home); err != nil {
			return err
		}
	}

	for _, h := range hosts {
		fmt.Printf("%-9s %s\n", h.Name, h.Address)
	}
	fmt.Printf("key       %s (root, ops)\nmirror    %s\nendpoint  %s\n", b.KeyPath, bed.MirrorURL, bed.Endpoint)
	fmt.Println("Ready. Ctrl-C removes the hosts.")
	<-ctx.Done()
	return nil
}

// buildCluster builds a cluster, and makes it the default of the bed's kubectl.
func buildCluster(ctx context.Context, distribution, k0s string, hosts []*bed.Host, home string) (err error) {
	if distribution == "k0s" {
		_, err = bed.K0sCluster(ctx, k0s, hosts[0], hosts[1:]...)
	} else {
		_, err = bed.Kubeadm(ctx, hosts[0], hosts[1:]...)
	}
	if err != nil {
		return err
	}
	kubeconfig, err := hosts[0].Kubeconfig(ctx)
	if err != nil {
		return err
	}
	dir := filepath.Join(home, ".kube")
	return errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "config"), kubeconfig, 0o600))
}
