package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodectl/nodectl/config"
)

// ErrNotYet marks an object that can't be applied until something else is there, such as its kind, its namespace or a webhook.
var ErrNotYet = errors.New("something that it needs is not available")

// ObjectRef identifies an object in any version of its API.
type ObjectRef struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Namespace is as the manifest gives it.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String returns kind/name or kind/namespace/name.
func (r ObjectRef) String() string { return path.Join(strings.ToLower(r.Kind), r.Namespace, r.Name) }

// key is the same for manifests that name the default namespace and those that leave it out.
func (r ObjectRef) key() ObjectRef {
	r.Namespace = cmp.Or(r.Namespace, "default")
	return r
}

// is reports whether the object is of one of the kinds, each given as Kind or Kind.group.
func (r ObjectRef) is(kinds ...string) bool {
	return slices.Contains(kinds, strings.TrimSuffix(r.Kind+"."+r.Group, "."))
}

const crdKind = "CustomResourceDefinition.apiextensions.k8s.io"

// LiveObject is what the cluster has under an object's name.
type LiveObject struct {
	// UID is empty if there is no such object.
	UID string
	// ByNodectl says that nodectl has applied it.
	ByNodectl bool
	// Foreign says that neither nodectl nor kubectl apply made it, so a manifest only sets some of its fields.
	Foreign bool
	// Masked names the fields whose values came from variables when it was applied.
	Masked []string
}

// Comparison is how an object differs from its manifest.
type Comparison struct {
	Live    LiveObject
	Differs bool
	// Before and After hold the fields that the manifest sets or that an apply removes. They may hold secrets.
	Before, After config.Document
	// DropsKubectlFields says that the manifest lacks fields that kubectl applied.
	DropsKubectlFields bool
}

// Manifest is an object that the file lists, or once listed.
type Manifest struct {
	config.Manifest
	Ref ObjectRef
	Comparison
	// Err is why it couldn't be compared.
	Err error

	// Op is empty where the object is up to date.
	Op Op
	// RecordOnly says that only the records change, and not the object.
	RecordOnly bool
	// Note explains the change, or why a leftover is never deleted.
	Note string
	// Diff shows an update, without secrets.
	Diff []string
	// Masked names the fields whose values come from variables.
	Masked []string
}

// NewManifest returns a manifest whose object is not known to exist.
func NewManifest(manifest config.Manifest) Manifest {
	object := unstructured.Unstructured{Object: manifest.Object}
	return Manifest{Manifest: manifest, Ref: ObjectRef{object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}}
}

// Applies reports whether the plan creates or updates the object.
func (m Manifest) Applies() bool { return !m.RecordOnly && (m.Op == Add || m.Op == Update) }

// Deletes reports whether the plan deletes the object.
func (m Manifest) Deletes() bool { return m.Op == Delete }

// ManifestSubject names a manifest in a failure.
func ManifestSubject(m Manifest) string { return "manifest " + m.Ref.String() }

// planManifests leaves them out of a run that is limited to some hosts or Nodes of a running cluster.
func (b *builder) planManifests() {
	if b.limited && b.first == nil {
		return
	}
	var declared []Manifest
	first, failures := map[ObjectRef]Manifest{}, len(b.Failures)
	for _, m := range b.snapshot.Manifests {
		if earlier, repeated := first[m.Ref.key()]; repeated {
			if !reflect.DeepEqual(earlier.Object, m.Object) {
				b.fail(ManifestSubject(m), fmt.Errorf("%s and %s give this object different content: keep one of them", earlier.Pos, m.Pos))
			}
			continue
		}
		first[m.Ref.key()] = m
		declared = append(declared, b.planManifest(m))
	}
	b.planRecords(orderManifests(declared), len(b.Failures) == failures)
}

func (b *builder) planManifest(m Manifest) Manifest {
	switch {
	case m.Err != nil:
		b.failComparison(m)
		return m
	case m.Live.UID == "":
		m.Op = Add
	case m.Differs:
		m.Op = Update
	default:
		return m
	}
	m.Masked = maskedFields(b.cluster, m.Object)
	if m.Op == Update {
		m.Diff = m.diff(b.cluster)
	}
	return m
}

func (b *builder) failComparison(m Manifest) {
	b.Failures = append(b.Failures, Failure{Subject: ManifestSubject(m), Phase: "compare manifests", Err: m.Err})
}

// StartsWorkloads reports whether the run may start pods, which can bring a kind or a webhook that is missing now.
func (p *Plan) StartsWorkloads() bool {
	return len(p.Started()) > 0 || slices.ContainsFunc(p.Manifests, func(m Manifest) bool {
		return m.Applies() && m.Ref.is("Pod", "Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", "Job.batch")
	})
}

// manifestConsent says which changes to objects need consent.
func (p *Plan) manifestConsent() []string {
	var asks []string
	ask := func(words string, objects int) {
		if objects > 0 {
			asks = append(asks, fmt.Sprintf(words, Count(objects, "object")))
		}
	}
	ask("deletes %s", len(p.Pruned()))
	ask("removes fields that kubectl applied from %s", len(filter(p.Manifests, func(m Manifest) bool { return m.Applies() && m.DropsKubectlFields })))
	ask("takes over %s from another file", p.takenOverObjects)
	return asks
}

// Pruned returns the objects that the plan deletes.
func (p *Plan) Pruned() []Manifest { return filter(p.Manifests, Manifest.Deletes) }
