package cmd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/watch"
)

func watchCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "watch",
		Usage:       "enforce apply and delete as Nodes change",
		Description: examples("nodectl watch --kubeconfig admin.conf", "nodectl watch --in-cluster --lease nodectl/nodectl --listen :8080"),
		Flags: append(clusterFlags(), limitFlag(), pruneFlag(), maxChangesFlag(), yesFlag(),
			boolFlag("in-cluster", "reach the API as this pod"),
			stringFlag("lease", "act only while holding Lease `NAMESPACE/NAME`"),
			stringFlag("listen", "serve metrics and health at this `ADDRESS`"),
		),
		Action: system.action(runWatch),
	}
}

func runWatch(ctx context.Context, in *invocation) error {
	lease, err := parseLease(in.flags.String("lease"))
	if err != nil {
		return err
	}
	read := in.read
	if slices.Contains(in.configPaths(), "-") {
		read = sync.OnceValues(read)
	}
	file, err := watch.OpenFile(read, in.parse)
	if err != nil {
		return err
	}
	options := in.options(file.Cluster())
	options.APIOnly, options.Prune = true, false // Each version of the file says whether to prune.
	if _, err := in.connect(ctx, file.Cluster(), options); err != nil {
		return err
	}
	watcher := &watch.Watcher{
		API: in.connection.Client, File: file, Options: options.Options, Yes: in.flags.Bool("yes"),
		ClusterFromFlags: options.InCluster || options.Kubeconfig.Path != "", Log: in.log, Metrics: watch.NewMetrics(),
	}
	if address := in.flags.String("listen"); address != "" {
		stop, err := serve(ctx, address, watcher.Metrics.Handler())
		if err != nil {
			return err
		}
		defer stop()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go watcher.MonitorAccess(ctx, lease)
	if lease.Name != "" {
		return lead(ctx, in.connection.Client, lease, watcher)
	}
	return watcher.Run(ctx)
}

func serve(ctx context.Context, address string, handler http.Handler) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // It ends only when it is closed.
	return func() { _ = server.Close() }, nil
}

// parseLease reads the value of --lease, which may be empty, and gives this process an identity.
func parseLease(value string) (kube.Lease, error) {
	namespace, name, _ := strings.Cut(value, "/")
	if value != "" && (namespace == "" || name == "") {
		return kube.Lease{}, errors.New("--lease is NAMESPACE/NAME")
	}
	host, _ := os.Hostname() // The random part is what makes the identity unique.
	return kube.Lease{Namespace: namespace, Name: name, Identity: host + "-" + strings.ToLower(rand.Text()[:6])}, nil
}

// lead watches whenever this process holds the Lease, and stands by otherwise.
func lead(ctx context.Context, api *kube.Client, lease kube.Lease, watcher *watch.Watcher) error {
	name := lease.Namespace + "/" + lease.Name
	for ctx.Err() == nil {
		watcher.Log.Infof("standing by for the Lease %s, as %s", name, lease.Identity)
		if err := api.Lead(ctx, lease, watcher.Run); err != nil {
			return fmt.Errorf("under the Lease %s: %w", name, err)
		}
	}
	return nil
}
