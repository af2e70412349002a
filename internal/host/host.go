// Package host works on one reachable host: it keeps the connection and the
// lock, probes the host, runs scripts, and puts files there. It knows no distribution.
package host

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/memo"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// Host is one host of a run.
type Host struct {
	*config.Host
	Cluster *config.Cluster
	Link    Link

	store *Store
	// urlDigests holds what the host found at each URL that it had to compare a file with.
	urlDigests memo.Map[string]
	// offered holds what the repositories said about packages.
	offered memo.Map[string]
	// choice holds the addresses of a host that this run installs.
	choice atomic.Pointer[plan.Choice]
	// direct holds what nodectl adds to NO_PROXY.
	direct atomic.Pointer[[]string]
	// holder describes the run to people, and is empty for a run that only reads. runID identifies it to scripts.
	holder, runID string

	// mu guards what follows.
	mu sync.Mutex
	// generation identifies the last change to the host before the first probe.
	generation *string
	lock       *remote.Held
}

// New returns a host. It doesn't connect yet.
func New(cluster *config.Cluster, entry *config.Host, link Link, store *Store, holder string) *Host {
	return &Host{Host: entry, Cluster: cluster, Link: link, store: store, holder: holder, runID: rand.Text()}
}

// FinishRestart notes that the host is back. Until then, any run restarts it again before it disrupts another.
func (h *Host) FinishRestart(ctx context.Context) error {
	_, err := h.Change(ctx, remote.Command{Script: script("restarted")})
	return err
}

// Log returns the end of a service's log, or nothing if it can't be read.
func (h *Host) Log(ctx context.Context, unit string) string {
	out, _ := h.Exec(ctx, remote.Command{Script: script("log") + `log_tail "$unit"`, Vars: Vars{"unit": unit}})
	return out
}
