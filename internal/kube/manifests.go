package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"

	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/plan"
)

// rediscoverAfter is how old the list of the server's kinds must be before a missing kind has it read again.
const rediscoverAfter = 250 * time.Millisecond

var (
	webhookFailure = regexp.MustCompile(`failed calling webhook|conversion webhook for .* failed: `)
	// missingObject matches what the server's own admission plugins say.
	missingObject = regexp.MustCompile(`error looking up service account|no PriorityClass with name|RuntimeClass \S+ not found|status unknown for quota`)
)

// Manifests compares, applies and deletes objects of any kind.
type Manifests struct {
	client    *Client
	dynamic   *dynamic.DynamicClient
	discovery discovery.CachedDiscoveryInterface
	mapper    *restmapper.DeferredDiscoveryRESTMapper

	mu           sync.Mutex
	rediscovered time.Time
}

// Manifests returns a client for objects of any kind.
func (c *Client) Manifests() (*Manifests, error) {
	objects, err := dynamic.NewForConfigAndClient(c.config, c.http)
	kinds := memory.NewMemCacheClient(c.api.Discovery())
	return &Manifests{client: c, dynamic: objects, discovery: kinds, mapper: restmapper.NewDeferredDiscoveryRESTMapper(kinds)}, err
}

// Compare reads a manifest's object, and says how it differs.
func (m *Manifests) Compare(ctx context.Context, manifest plan.Manifest) (plan.Comparison, error) {
	object, err := decode(manifest.Manifest)
	if err != nil {
		return plan.Comparison{}, err
	}
	live, err := m.get(ctx, manifest.Ref, object.GroupVersionKind().Version)
	switch {
	case err != nil || live == nil:
		return plan.Comparison{}, err
	case live.GetDeletionTimestamp() != nil:
		return plan.Comparison{}, errors.New("the object is being deleted: run again when it is gone")
	}
	return compare(object, live)
}

// Find reads an object that has no manifest. One that is being deleted counts as gone.
func (m *Manifests) Find(ctx context.Context, ref plan.ObjectRef) (plan.LiveObject, error) {
	live, err := m.get(ctx, ref, "")
	if err != nil || live == nil || live.GetDeletionTimestamp() != nil {
		return plan.LiveObject{}, err
	}
	return describe(live), nil
}

// Apply creates or updates the object. The error wraps [plan.ErrNotYet] if something that it needs may still come.
func (m *Manifests) Apply(ctx context.Context, manifest plan.Manifest) error {
	err := m.apply(ctx, manifest)
	if meta.IsNoMatchError(err) {
		m.rediscover()
	}
	if meta.IsNoMatchError(err) || apierrors.IsServiceUnavailable(err) || webhookDown(err) || lacksObject(err) {
		return fmt.Errorf("%w: %w", plan.ErrNotYet, err)
	}
	return err
}

func (m *Manifests) apply(ctx context.Context, manifest plan.Manifest) error {
	object, err := decode(manifest.Manifest)
	if err != nil {
		return err
	}
	if err := errors.Join(annotate(object, manifest.Masked), encodeStringData(object.Object)); err != nil {
		return err
	}
	resource, err := m.resource(ctx, manifest.Ref, object.GroupVersionKind().Version)
	if err != nil {
		return err
	}
	return m.do(ctx, func(ctx context.Context) error {
		// The object may be newer than the plan. On a new cluster, the distribution makes some that manifests then change.
		live, err := resource.Get(ctx, object.GetName(), metav1.GetOptions{})
		if err == nil && describe(live).Foreign {
			err = unstructured.SetNestedField(object.Object, "true", "metadata", "annotations", foreignKey)
		}
		if err == nil {
			err = adoptFields(ctx, resource, live)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		_, err = resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
		return err
	})
}

// adoptFields stores the result of [adoptedFields], so that the next apply removes the fields that it no longer sets.
func adoptFields(ctx context.Context, resource dynamic.ResourceInterface, live *unstructured.Unstructured) error {
	entries, changed, err := adoptedFields(live)
	if err != nil || !changed {
		return err
	}
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {UID: live.GetUID(), ManagedFields: entries}})
	if err == nil {
		_, err = resource.Patch(ctx, live.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return err
}

// Delete deletes the object that the plan saw, and never a newer one of the same name.
func (m *Manifests) Delete(ctx context.Context, manifest plan.Manifest) error {
	resource, err := m.resource(ctx, manifest.Ref, "")
	if err != nil {
		return err
	}
	options := metav1.DeleteOptions{
		Preconditions: metav1.NewUIDPreconditions(manifest.Live.UID), PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	err = m.do(ctx, func(ctx context.Context) error { return resource.Delete(ctx, manifest.Ref.Name, options) })
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// get returns nil for an object that is known not to exist.
func (m *Manifests) get(ctx context.Context, ref plan.ObjectRef, version string) (live *unstructured.Unstructured, err error) {
	resource, err := m.resource(ctx, ref, version)
	if meta.IsNoMatchError(err) {
		return nil, m.groupError(ctx, ref.Group)
	}
	if err != nil {
		return nil, err
	}
	err = m.do(ctx, func(ctx context.Context) error {
		live, err = resource.Get(ctx, ref.Name, metav1.GetOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// groupError returns why the server couldn't list a group's kinds. The mapper reports such a group as having none.
func (m *Manifests) groupError(ctx context.Context, group string) error {
	_, err := await.Call(ctx, func() ([]*metav1.APIResourceList, error) {
		_, lists, err := m.discovery.ServerGroupsAndResources()
		return lists, err
	}, nil)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if !partial {
		return err
	}
	for version, err := range failed {
		if version.Group == group {
			return fmt.Errorf("the API %s doesn't answer: %w", version, err)
		}
	}
	return nil
}

// resource finds the API for an object. An empty version means the one that the server prefers.
func (m *Manifests) resource(ctx context.Context, ref plan.ObjectRef, version string) (dynamic.ResourceInterface, error) {
	mapping, err := await.Call(ctx, func() (*meta.RESTMapping, error) {
		return m.mapper.RESTMapping(schema.GroupKind{Group: ref.Group, Kind: ref.Kind}, strings.Fields(version)...)
	}, nil)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return m.dynamic.Resource(mapping.Resource), nil
	}
	return m.dynamic.Resource(mapping.Resource).Namespace(cmp.Or(ref.Namespace, metav1.NamespaceDefault)), nil
}

func (m *Manifests) rediscover() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.rediscovered) > rediscoverAfter {
		m.mapper.Reset()
		m.rediscovered = time.Now()
	}
}

// do sends a request. A webhook that is down is no outage of the server, so the request isn't retried here.
func (m *Manifests) do(ctx context.Context, request func(context.Context) error) error {
	var down error
	err := m.client.do(ctx, func(ctx context.Context) error {
		err := request(ctx)
		if webhookDown(err) {
			down, err = err, nil
		}
		return err
	})
	return cmp.Or(down, err)
}

// webhookDown reports whether the server couldn't call an admission or conversion webhook. Only its message tells.
func webhookDown(err error) bool {
	return apierrors.IsInternalError(err) && webhookFailure.MatchString(err.Error())
}

// lacksObject reports whether the server lacks something that a manifest or a controller may still bring.
// To an apply, "not found" is about the namespace, or a kind that is listed but not served yet.
func lacksObject(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && missingObject.MatchString(err.Error())
}
