// Command nodectl makes a Kubernetes cluster, its hosts and its Nodes match one file.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/nodectl/nodectl/cmd"
	"github.com/nodectl/nodectl/config"
)

func main() {
	// client-go logs what it also returns, and past nodectl's care for the terminal.
	klog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	os.Exit(cmd.Run(ctx, os.Args, cmd.System{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Environ: config.ParseEnviron(os.Environ())}))
}
