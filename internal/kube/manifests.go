package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	// digestKey holds the digest of the manifest that an object was last applied from. Comparing
	// fields instead would show the server's defaults as drift, and RBAC and audit logs count a dry run as a write.
	digestKey = config.OwnPrefix + "manifest"
	// newKindTimeout is how long a kind may take to appear after its CustomResourceDefinition.
	newKindTimeout = 30 * time.Second
)

// Manifests compares and applies objects of any kind.
type Manifests struct {
	client  *Client
	dynamic *dynamic.DynamicClient
	mapper  *restmapper.DeferredDiscoveryRESTMapper
}

// Manifests returns a client for objects of any kind.
func (c *Client) Manifests() (*Manifests, error) {
	objects, err := dynamic.NewForConfigAndClient(c.config, c.http)
	return &Manifests{c, objects, restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.api.Discovery()))}, err
}

// Missing returns the plan for a manifest that the cluster lacks.
func Missing(manifest config.Manifest) plan.Manifest {
	object := unstructured.Unstructured{Object: manifest.Object}
	return plan.Manifest{Manifest: manifest, Op: plan.Add, Name: path.Join(strings.ToLower(object.GetKind()), object.GetNamespace(), object.GetName())}
}

// Compare returns the operation that a manifest's object needs, or nothing if it is up to date.
func (m *Manifests) Compare(ctx context.Context, manifest config.Manifest) (plan.Op, error) {
	object, err := decode(manifest)
	if err != nil {
		return "", err
	}
	var live *unstructured.Unstructured
	resource, err := m.resource(ctx, object)
	if err == nil {
		err = m.client.do(ctx, func(ctx context.Context) error {
			live, err = resource.Get(ctx, object.GetName(), metav1.GetOptions{})
			return err
		})
	}
	switch {
	case meta.IsNoMatchError(err) || apierrors.IsNotFound(err):
		return plan.Add, nil
	case err != nil || lastApplied(live) == digest(object):
		return "", err
	}
	return plan.Update, nil
}

// Apply creates or updates the object.
func (m *Manifests) Apply(ctx context.Context, manifest config.Manifest) error {
	object, err := decode(manifest)
	if err != nil {
		return err
	}
	if err := unstructured.SetNestedField(object.Object, digest(object), "metadata", "annotations", digestKey); err != nil {
		return err
	}
	resource, err := m.resource(ctx, object)
	for backoff, start := await.Quick(), time.Now(); meta.IsNoMatchError(err) && time.Since(start) < newKindTimeout; {
		if err := backoff.Pause(ctx); err != nil {
			return err
		}
		m.mapper.Reset()
		resource, err = m.resource(ctx, object)
	}
	if err != nil {
		return err
	}
	return m.client.do(ctx, func(ctx context.Context) error {
		_, err := resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
		return err
	})
}

// resource finds the API for an object's kind.
func (m *Manifests) resource(ctx context.Context, object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	mapping, err := await.Call(ctx, func() (*meta.RESTMapping, error) { return m.mapper.RESTMapping(kind.GroupKind(), kind.Version) }, nil)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return m.dynamic.Resource(mapping.Resource), nil
	}
	return m.dynamic.Resource(mapping.Resource).Namespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)), nil
}

func decode(manifest config.Manifest) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	text, err := json.Marshal(manifest.Object)
	if err == nil {
		err = object.UnmarshalJSON(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: not a Kubernetes object", manifest.Pos) // The cause might quote a Secret.
	}
	if annotations, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "annotations"); annotations == nil {
		object.SetAnnotations(nil) // A null section can't be added to.
	}
	return object, nil
}

// lastApplied returns the digest of the manifest that an object was last applied from, by nodectl or by kubectl (which k0sctl uses).
func lastApplied(live *unstructured.Unstructured) string {
	annotations := live.GetAnnotations()
	var previous unstructured.Unstructured
	if annotations[digestKey] == "" && previous.UnmarshalJSON([]byte(annotations[corev1.LastAppliedConfigAnnotation])) == nil {
		return digest(&previous)
	}
	return annotations[digestKey]
}

// digest returns an object's checksum. It leaves out the namespace and empty annotations, which kubectl fills in.
func digest(object *unstructured.Unstructured) string {
	bare := object.DeepCopy()
	bare.SetNamespace("")
	if len(bare.GetAnnotations()) == 0 {
		bare.SetAnnotations(nil)
	}
	text, _ := bare.MarshalJSON()
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
