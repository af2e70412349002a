package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	// digestKey is the annotation that holds the digest of the manifest that an object was last applied from.
	digestKey = config.OwnPrefix + "manifest"
	// maskedKey is the annotation that names the fields whose values came from variables.
	// A later plan hides their old values, even if the file no longer has the variables.
	maskedKey = config.OwnPrefix + "masked"
	// foreignKey is the annotation that marks an object that something else had made before nodectl first applied it.
	foreignKey = config.OwnPrefix + "foreign"
)

// compare finds how an object differs from its manifest. It needs no dry run, which RBAC and audit logs count as a write.
//
// If the object was last applied from this very manifest, a field that the applier still owns is as the server stored it then,
// whatever its value: any later edit would have taken the ownership away. All other fields are compared by value.
func compare(object, live *unstructured.Unstructured) (plan.Comparison, error) {
	want, err := normalise(object)
	if err != nil {
		return plan.Comparison{}, err
	}
	own, all, err := ownership(live)
	if err != nil {
		return plan.Comparison{}, err
	}
	result := plan.Comparison{Live: describe(live), After: want}
	applied, previous := live.GetAnnotations()[digestKey], kubectlManifest(live)
	walk := projection{}
	switch {
	case applied != "":
		result.Differs = applied != digest(object)
		walk = projection{trustOwned: !result.Differs, addOwned: result.Differs, exactLeaves: builtIn(object)}
	case previous == nil:
	case digest(previous) == digest(object):
		walk.trustOwned = true
	default:
		if result.Before, err = normalise(previous); err != nil {
			return plan.Comparison{}, err
		}
		result.DropsKubectlFields = lacksFields(want, result.Before, all)
	}
	if !result.DropsKubectlFields {
		result.Before = want
	}
	result.Before = walk.object(result.Before, live.Object, own, all)
	result.Differs = result.Differs || !reflect.DeepEqual(result.Before, want)
	return result, nil
}

// lacksFields reports whether a manifest leaves out any field that the previous one set.
func lacksFields(manifest, previous config.Document, all fieldSet) bool {
	lacks := false
	projection{onMissing: func() { lacks = true }}.object(previous, manifest, nil, all)
	return lacks
}

func describe(live *unstructured.Unstructured) plan.LiveObject {
	annotations := live.GetAnnotations()
	return plan.LiveObject{
		UID: string(live.GetUID()), ByNodectl: annotations[digestKey] != "", Masked: strings.Fields(annotations[maskedKey]),
		Foreign: annotations[foreignKey] != "" || annotations[digestKey] == "" && kubectlManifest(live) == nil,
	}
}

// kubectlManifest returns what kubectl, which k0sctl uses, last applied to an object that nodectl has never applied. It may be nil.
func kubectlManifest(live *unstructured.Unstructured) *unstructured.Unstructured {
	annotations, previous := live.GetAnnotations(), &unstructured.Unstructured{}
	if annotations[digestKey] != "" || previous.UnmarshalJSON([]byte(annotations[corev1.LastAppliedConfigAnnotation])) != nil {
		return nil
	}
	return previous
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

// annotate adds nodectl's annotations to an object that is about to be applied.
func annotate(object *unstructured.Unstructured, masked []string) error {
	err := unstructured.SetNestedField(object.Object, digest(object), "metadata", "annotations", digestKey)
	if err != nil || len(masked) == 0 {
		return err
	}
	return unstructured.SetNestedField(object.Object, strings.Join(masked, " "), "metadata", "annotations", maskedKey)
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
