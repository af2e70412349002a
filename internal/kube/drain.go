package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/drain"

	"github.com/nodectl/nodectl/config"
)

const (
	evictRetry = 500 * time.Millisecond
	// evictTimeout is the time that a default drain has for evictions, in addition to the pods' grace period.
	evictTimeout = 5 * time.Minute
	// ownGracePeriod tells the drain library to use each pod's own grace period.
	ownGracePeriod = -1
)

// Drain evicts a Node's pods as kubectl drain does, within their disruption budgets.
// It calls left with the pods that are still there, whenever those change.
func (c *Client) Drain(ctx context.Context, name string, options config.Drain, left func(pods []string)) error {
	helper := &drain.Helper{
		Ctx:                             ctx,
		Client:                          c.api,
		Force:                           options.Force,
		GracePeriodSeconds:              ownGracePeriod,
		IgnoreAllDaemonSets:             options.IgnoreDaemonSets,
		DeleteEmptyDirData:              options.DeleteEmptyDirData,
		PodSelector:                     options.PodSelector,
		SkipWaitForDeleteTimeoutSeconds: int(options.SkipWaitForDeleteTimeout.Seconds()),
		EvictErrorRetryDelay:            evictRetry,
		Out:                             io.Discard,
		ErrOut:                          io.Discard,
	}
	if options.GracePeriod != nil {
		helper.GracePeriodSeconds = int(math.Ceil(options.GracePeriod.Seconds()))
	}
	pods, errs := helper.GetPodsForDeletion(name)
	if len(errs) > 0 {
		return fmt.Errorf("draining Node %s: %w", name, errors.Join(errs...))
	}
	helper.Timeout = drainTimeout(options, pods.Pods())
	helper.OnPodDeletionOrEvictionFinished = countDown(pods.Pods(), left)
	if err := helper.DeleteOrEvictPods(pods.Pods()); err != nil {
		return fmt.Errorf("draining Node %s (drain.timeout is %s; a PodDisruptionBudget may block an eviction): %w", name, helper.Timeout, err)
	}
	return nil
}

// countDown returns the function that the drain calls, from many goroutines, when it is done with a pod.
func countDown(pods []corev1.Pod, left func([]string)) func(*corev1.Pod, bool, error) {
	var (
		mu    sync.Mutex
		names []string
	)
	for _, pod := range pods {
		names = append(names, pod.Namespace+"/"+pod.Name)
	}
	left(names)
	return func(pod *corev1.Pod, _ bool, _ error) {
		mu.Lock()
		defer mu.Unlock()
		names = slices.DeleteFunc(names, func(name string) bool { return name == pod.Namespace+"/"+pod.Name })
		left(names)
	}
}

// drainTimeout returns the file's timeout, or else one that lets the slowest pod use all of its grace period.
func drainTimeout(options config.Drain, pods []corev1.Pod) time.Duration {
	switch {
	case options.Timeout != nil:
		return *options.Timeout
	case options.GracePeriod != nil:
		return evictTimeout + *options.GracePeriod
	}
	var longest int64
	for _, pod := range pods {
		// A pod that is already stopping has the grace period of its deletion.
		if seconds := cmp.Or(pod.DeletionGracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds); seconds != nil {
			longest = max(longest, min(*seconds, math.MaxInt32)) // A larger number could overflow a Duration.
		}
	}
	return evictTimeout + time.Duration(longest)*time.Second
}
