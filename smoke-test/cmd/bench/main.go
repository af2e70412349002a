//go:build linux

// Command bench times the built nodectl beside its peers and the floor, in turn
// on the same real cluster, and prints medians and ratios. See docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

const allParts = "offline,1000,5000,groups,manifests,pods,commands,exec,ssh,install," + lifeCycleParts

// bench is one run of the benchmark.
type bench struct {
	rounds int
	// only and sides are lists with commas.
	only, sides string
	// controllers and workers are the size of the clusters in the life cycle's rows.
	controllers, workers int
	verbose              bool
	dir                  string
	// The programs. The last four are empty unless they are given.
	nodectl, floor, kubectl    string
	k0s, nextK0s, k0sctl, tofu string
	// values makes each label value a new one.
	values int
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	b := &bench{
		k0s: os.Getenv(bed.K0sVariable), nextK0s: os.Getenv(bed.K0sVariable + "_NEXT"),
		k0sctl: os.Getenv("NODECTL_TEST_K0SCTL"), tofu: os.Getenv("NODECTL_TEST_TOFU"),
	}
	flag.IntVar(&b.rounds, "rounds", 3, "how often each contender runs")
	flag.StringVar(&b.only, "only", allParts, "the parts to run")
	flag.StringVar(&b.sides, "sides", "nodectl,baseline,floor", "who runs the life cycle's rows")
	flag.IntVar(&b.controllers, "controllers", 3, "controllers in the life cycle's rows")
	flag.IntVar(&b.workers, "workers", 5, "workers in the life cycle's installs; two of them stay for the other rows")
	flag.BoolVar(&b.verbose, "v", false, "print the output of the life cycle's commands")
	bin := flag.String("bin", "bin", "the directory with nodectl and floor")
	flag.Parse()
	for name := range strings.SplitSeq(b.only, ",") {
		if !slices.Contains(strings.Split(allParts, ","), name) {
			return fmt.Errorf("no part is named %q: use %s", name, allParts)
		}
	}
	if b.controllers < 1 || b.workers < 0 {
		return errors.New("a cluster needs at least one controller, and zero or more workers")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	programs, programsErr := bed.Programs(ctx, bed.DefaultVersion)
	built, builtErr := filepath.Abs(*bin)
	dir, dirErr := os.MkdirTemp("", "nodectl-bench")
	if err := errors.Join(programsErr, builtErr, dirErr); err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Scratch space.
	b.dir, b.nodectl, b.floor, b.kubectl = dir, filepath.Join(built, "nodectl"), filepath.Join(built, "floor"), filepath.Join(programs, "kubectl")

	var failures []error
	for _, part := range []struct {
		name  string
		needs error
		run   func(context.Context) error
	}{
		{"offline", nil, b.offline},
		{"1000", nil, func(ctx context.Context) error { return b.nodes(ctx, 1000) }},
		{"5000", nil, func(ctx context.Context) error { return b.nodes(ctx, 5000) }},
		{"groups", nil, b.groups},
		{"manifests", nil, b.manifests},
		{"pods", nil, b.pods},
		{"commands", nil, b.commands},
		{"exec", nil, b.exec},
		{"ssh", bed.HostsUnavailable(), b.overSSH},
		{"install", errors.Join(bed.HostsUnavailable(), given(b.k0s, bed.K0sVariable)), b.install},
		{lifeCycleParts, bed.HostsUnavailable(), b.lifeCycle},
	} {
		switch {
		case ctx.Err() != nil || !b.selects(part.name):
		case part.needs != nil:
			fmt.Printf("\nSkipped %s: %v\n", part.name, part.needs)
		default:
			if err := part.run(ctx); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", part.name, err))
			}
		}
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// selects reports whether -only has any of the names, which are a list with commas.
func (b *bench) selects(names string) bool {
	return slices.ContainsFunc(strings.Split(names, ","), func(name string) bool { return slices.Contains(strings.Split(b.only, ","), name) })
}

func given(value, variable string) error {
	if value == "" {
		return errors.New(variable + " is not set")
	}
	return nil
}

func (b *bench) write(name, text string) error {
	return os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600)
}

func (b *bench) newValue() string {
	b.values++
	return fmt.Sprint("v", b.values)
}

// lines joins a line for each of n things.
func lines(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}
