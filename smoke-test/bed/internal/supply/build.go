//go:build linux

package supply

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/cache"
	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
)

const pauseSource = `package main

import (
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == "-v" { // the Job that kubeadm upgrade runs as a health check
		return
	}
	if filepath.Base(os.Args[0]) == "coredns" {
		healthy := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
		go http.ListenAndServe(":8080", healthy)
		go http.ListenAndServe(":8181", healthy)
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
	<-stop
}
`

// pause returns the path of a program that waits to be stopped. Named coredns, it also passes
// the probes of that Deployment.
func pause(ctx context.Context) (string, error) {
	dir, err := cache.Dir(ctx, cache.Keyed("pause", pauseSource), func(dir string) error {
		if err := os.WriteFile(filepath.Join(dir, "pause.go"), []byte(pauseSource), 0o644); err != nil {
			return err
		}
		return runGo(ctx, dir, "build -ldflags=-s pause.go")
	})
	return filepath.Join(dir, "pause"), err
}

func runGo(ctx context.Context, dir string, commands ...string) error {
	for _, command := range commands {
		if err := goCommand(ctx, dir, strings.Fields(command)...); err != nil {
			return err
		}
	}
	return nil
}

func goCommand(ctx context.Context, dir string, args ...string) error {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-buildvcs=false")
	if _, err := proc.Output(cmd); err != nil {
		return fmt.Errorf("go %s: %w", strings.Join(args, " "), err)
	}
	return nil
}
