package kube

import (
	"context"
	"fmt"
	"io"
	"time"

	"k8s.io/kubectl/pkg/drain"

	"github.com/nodectl/nodectl/config"
)

const evictRetry = 500 * time.Millisecond

// Drain evicts a Node's pods as kubectl drain does, within their disruption budgets.
func (c *Client) Drain(ctx context.Context, name string, options config.Drain) error {
	helper := &drain.Helper{
		Ctx:                             ctx,
		Client:                          c.api,
		Force:                           options.Force,
		GracePeriodSeconds:              int(options.GracePeriod.Seconds()),
		IgnoreAllDaemonSets:             options.IgnoreDaemonSets,
		Timeout:                         options.Timeout,
		DeleteEmptyDirData:              options.DeleteEmptyDirData,
		PodSelector:                     options.PodSelector,
		SkipWaitForDeleteTimeoutSeconds: int(options.SkipWaitForDeleteTimeout.Seconds()),
		EvictErrorRetryDelay:            evictRetry,
		Out:                             io.Discard,
		ErrOut:                          io.Discard,
	}
	if err := drain.RunNodeDrain(helper, name); err != nil {
		return fmt.Errorf("draining Node %s (a PodDisruptionBudget may be holding a pod): %w", name, err)
	}
	return nil
}
