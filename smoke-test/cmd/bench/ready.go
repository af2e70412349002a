//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/nodectl/nodectl/internal/plan"
)

const (
	readyTimeout = 3 * time.Minute
	lookEvery    = 250 * time.Millisecond
	// controlPlaneParts are etcd, the API server, the controller manager and the scheduler.
	controlPlaneParts = 4
)

// awaitReady returns the time from which every part was Ready, once that has lasted for hold.
// After a restart it must last a while, because the API still has the statuses that the old kubelet wrote.
func (c *cluster) awaitReady(ctx context.Context, hold time.Duration) (since time.Time, err error) {
	since = time.Now()
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	client, err := c.controllers[0].Clientset(ctx)
	if err != nil {
		return since, err
	}
	var last error
	for ; ctx.Err() == nil; time.Sleep(lookEvery) {
		switch err := c.ready(ctx, client); {
		case err != nil && ctx.Err() == nil:
			since, last = time.Now().Add(lookEvery), err
		case err == nil && time.Since(since) >= hold:
			return since, nil
		}
	}
	return since, errors.Join(ctx.Err(), last)
}

// ready checks that each Node and each part of the control plane is Ready at the cluster's version.
func (c *cluster) ready(ctx context.Context, client kubernetes.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	nodes, err := client.CoreV1().Nodes().List(ctx, meta.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if !plan.Ready(&node) || node.Spec.Unschedulable || !strings.HasPrefix(node.Status.NodeInfo.KubeletVersion, c.version) {
			return fmt.Errorf("the Node %s is not Ready and uncordoned at %s", node.Name, c.version)
		}
	}
	pods, err := client.CoreV1().Pods("kube-system").List(ctx, meta.ListOptions{LabelSelector: "tier=control-plane"})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c core.PodCondition) bool { return c.Type == core.PodReady && c.Status == core.ConditionTrue })
		if !ready || pod.Labels["component"] != "etcd" && !strings.HasSuffix(pod.Spec.Containers[0].Image, ":"+c.version) {
			return fmt.Errorf("the pod %s is not Ready at %s", pod.Name, c.version)
		}
	}
	if len(nodes.Items) != len(c.hosts()) || len(pods.Items) != controlPlaneParts*len(c.controllers) {
		return fmt.Errorf("there are %d Nodes and %d pods of the control plane", len(nodes.Items), len(pods.Items))
	}
	return nil
}
