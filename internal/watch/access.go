package watch

import (
	"context"
	"time"

	"github.com/nodectl/nodectl/internal/kube"
)

// checkAccessEvery is both the pause between access checks and the timeout of each.
const checkAccessEvery = 5 * time.Second

// MonitorAccess checks until ctx ends that the API server still accepts the watcher's credentials.
// While it doesn't, the watcher counts failures and is not ready. The Lease may have no name.
func (w *Watcher) MonitorAccess(ctx context.Context, lease kube.Lease) {
	for {
		attempt, cancel := context.WithTimeout(ctx, checkAccessEvery)
		err := w.API.CheckAccess(attempt, lease)
		cancel()
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			w.Metrics.failures.Inc()
		}
		switch failedBefore := w.Metrics.noAccess.Swap(err != nil); {
		case err != nil && !failedBefore:
			w.Log.Errorf("can't enforce the file without access to the API server: %v", err)
		case err == nil && failedBefore:
			w.Log.Info("access to the API server is back")
		}
		select {
		case <-ctx.Done():
		case <-time.After(checkAccessEvery):
		}
	}
}
