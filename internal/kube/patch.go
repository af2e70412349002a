package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	// conflictTries is high because a Node that has just joined is written by several controllers at once.
	conflictTries = 30
	metadataOnly  = runtime.ContentTypeProtobuf + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

// ErrNodeGone means that a Node was deleted or replaced after it was planned.
var ErrNodeGone = errors.New("the Node was deleted or replaced after the plan was made: run again")

// Converge carries out a Node's plan and checks the reply. If the Node has
// changed meanwhile, it plans again, within what was approved. It returns the Node as it is now.
func (c *Client) Converge(ctx context.Context, approved *plan.Node) (*corev1.Node, error) {
	reply, err := c.Edit(ctx, approved.Node, func(node *corev1.Node) (*corev1.Node, error) {
		if node == approved.Node {
			return approved.After, nil
		}
		current, err := approved.Replan(node)
		if err != nil {
			return nil, err
		}
		return current.After, current.Exceeds(approved)
	})
	if err != nil {
		return nil, err
	}
	return reply, approved.Unmet(reply)
}

// Edit patches a Node to match what change returns. After a conflict, it reads the Node and calls
// change again. The function must not modify its argument, and returns nil for no change.
func (c *Client) Edit(ctx context.Context, node *corev1.Node, change func(*corev1.Node) (*corev1.Node, error)) (*corev1.Node, error) {
	uid, backoff := node.UID, await.Quick()
	for try := 1; ; try++ {
		after, err := change(node)
		if after == nil || err != nil {
			return node, err
		}
		reply, err := c.patch(ctx, node, after)
		if apierrors.IsConflict(err) && try < conflictTries {
			// The first conflict usually comes from a heartbeat after the list, so there is no need to wait.
			if try > 1 {
				_ = backoff.Pause(ctx)
			}
			if node, err = c.Node(ctx, node.Name); err == nil && node.UID == uid {
				continue
			}
			if err == nil {
				return nil, ErrNodeGone
			}
		}
		if apierrors.IsNotFound(err) {
			return nil, ErrNodeGone
		}
		return reply, err
	}
}

// mergePatch is a JSON merge patch of a Node, in which null deletes.
type mergePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Taints        *[]corev1.Taint `json:"taints,omitempty"`
		Unschedulable *bool           `json:"unschedulable,omitempty"`
	} `json:"spec,omitzero"`
}

func (c *Client) patch(ctx context.Context, before, after *corev1.Node) (*corev1.Node, error) {
	var patch mergePatch
	patch.Metadata.ResourceVersion = before.ResourceVersion
	patch.Metadata.Labels = difference(before.Labels, after.Labels)
	patch.Metadata.Annotations = difference(before.Annotations, after.Annotations)
	if !slices.Equal(before.Spec.Taints, after.Spec.Taints) {
		patch.Spec.Taints = &after.Spec.Taints
	}
	if before.Spec.Unschedulable != after.Spec.Unschedulable {
		patch.Spec.Unschedulable = &after.Spec.Unschedulable
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}

	reply := *after
	err = c.do(ctx, func(ctx context.Context) error {
		request := c.api.CoreV1().RESTClient().Patch(types.MergePatchType).Resource("nodes").Name(before.Name).
			Param("fieldManager", fieldManager).Body(body)
		if patch.Spec.Taints != nil || patch.Spec.Unschedulable != nil {
			reply = corev1.Node{}
			return request.Do(ctx).Into(&reply)
		}
		var partial metav1.PartialObjectMetadata
		err := request.SetHeader("Accept", metadataOnly).Do(ctx).Into(&partial)
		reply.ObjectMeta = partial.ObjectMeta
		return err
	})
	return slim(&reply), err
}

func difference(before, after map[string]string) map[string]*string {
	diff := map[string]*string{}
	for key := range before {
		if _, kept := after[key]; !kept {
			diff[key] = nil
		}
	}
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			diff[key] = &value
		}
	}
	return diff
}

// DeleteNode deletes exactly this Node, and never a newer one with the same name.
func (c *Client) DeleteNode(ctx context.Context, node *corev1.Node) error {
	err := c.do(ctx, func(ctx context.Context) error {
		return c.api.CoreV1().Nodes().Delete(ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID)))
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Node %s: %w", node.Name, err)
	}
	return nil
}
