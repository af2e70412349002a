package kube

import (
	"encoding/json"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
)

// kubectlManager is the field manager of kubectl apply.
const kubectlManager = "kubectl-client-side-apply"

// fieldSet is a tree of managed fields. A key is "f:" and a field's name, "k:" and the keys of a list item, or "v:" and an item's value.
// A nil set owns nothing, and an empty one owns the whole value.
type fieldSet map[string]fieldSet

func (s fieldSet) add(other fieldSet) fieldSet {
	if s == nil {
		s = fieldSet{}
	}
	for key, children := range other {
		s[key] = s[key].add(children)
	}
	return s
}

func parseFields(entry metav1.ManagedFieldsEntry) (fields fieldSet, err error) {
	if entry.FieldsV1 != nil {
		err = json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields)
	}
	return fields, err
}

func ownEntry(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == fieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// ownership returns the fields that the last apply still owns, and those that anyone owns.
func ownership(live *unstructured.Unstructured) (own, all fieldSet, err error) {
	entries, _, err := adoptedFields(live)
	for _, entry := range entries {
		fields, err := parseFields(entry)
		if err != nil {
			return nil, nil, err
		}
		if all = all.add(fields); ownEntry(entry) {
			own = fields
		}
	}
	// nodectl's annotations are not part of a manifest.
	for _, key := range []string{digestKey, maskedKey, foreignKey} {
		delete(own["f:metadata"]["f:annotations"], "f:"+key)
	}
	if len(own["f:metadata"]["f:annotations"]) == 0 {
		delete(own["f:metadata"], "f:annotations")
	}
	if len(own["f:metadata"]) == 0 {
		delete(own, "f:metadata")
	}
	return own, all, err
}

// adoptedFields returns an object's managed fields, with nodectl as the owner of all that earlier manifests set:
// the fields that kubectl applied before nodectl's first apply, and the keys of a Secret that were applied as stringData.
func adoptedFields(live *unstructured.Unstructured) (entries []metav1.ManagedFieldsEntry, changed bool, err error) {
	adopted := &metav1.PartialObjectMetadata{ManagedFields: live.GetManagedFields()}
	if kubectlManifest(live) != nil {
		if err := csaupgrade.UpgradeManagedFields(adopted, sets.New(kubectlManager), fieldManager); err != nil {
			return nil, false, err
		}
	}
	for i, entry := range adopted.ManagedFields {
		if !ownEntry(entry) || live.GetAPIVersion() != "v1" || live.GetKind() != "Secret" {
			continue
		}
		fields, err := parseFields(entry)
		if err != nil {
			return nil, false, err
		}
		if plain := fields["f:stringData"]; len(plain) > 0 {
			fields["f:data"] = fields["f:data"].add(plain)
			delete(fields, "f:stringData")
			text, _ := json.Marshal(fields) //nolint:errchkjson // It holds only text and maps.
			adopted.ManagedFields[i].FieldsV1.SetRawBytes(text)
		}
	}
	return adopted.ManagedFields, !reflect.DeepEqual(adopted.ManagedFields, live.GetManagedFields()), nil
}
