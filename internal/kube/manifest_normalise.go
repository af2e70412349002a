package kube

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/nodectl/nodectl/config"
)

// A false or a zero that the server doesn't store. It equals a field that is absent.
type (
	omittedBool   bool
	omittedNumber int64
)

// normalise returns the fields that a manifest sets, with their values as the server would store them.
func normalise(object *unstructured.Unstructured) (config.Document, error) {
	want := object.DeepCopy().Object
	if err := encodeStringData(want); err != nil {
		return nil, err
	}
	metadata, _ := want["metadata"].(config.Document)
	maps.DeleteFunc(metadata, func(key string, value any) bool {
		section, isMap := value.(config.Document)
		return !slices.Contains([]string{"labels", "annotations", "finalizers", "ownerReferences"}, key) || isMap && len(section) == 0
	})
	if want["aggregationRule"] != nil && object.GetKind() == "ClusterRole" {
		delete(want, "rules") // A controller writes them.
	}
	want, _ = storedValue(want, stored(object, want)).(config.Document)
	for _, key := range []string{"apiVersion", "kind", "status"} {
		delete(want, key)
	}
	if metadata, _ := want["metadata"].(config.Document); len(metadata) == 0 {
		delete(want, "metadata")
	}
	return want, nil
}

// builtIn reports whether the object is of one of Kubernetes' own kinds that client-go has a type for.
func builtIn(object *unstructured.Unstructured) bool {
	return scheme.Scheme.Recognizes(object.GroupVersionKind())
}

// stored passes a document through its Go type, as the server does. That rewrites quantities and drops most empty values.
func stored(object *unstructured.Unstructured, document config.Document) config.Document {
	kind := object.GroupVersionKind()
	if kind.Group == "apiextensions.k8s.io" || kind.Group == "apiregistration.k8s.io" {
		return nil // client-go lacks these types, so all their empty values count as dropped.
	}
	typed, err := scheme.Scheme.New(kind)
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(document, typed) != nil {
		return document // A custom resource is stored as it is, and the server refuses what doesn't fit its type.
	}
	converted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return document
	}
	return converted
}

// storedValue returns a manifest's value in its stored form, or nil if it sets nothing. kept is the same field in the result of [stored].
func storedValue(value, kept any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case config.Document:
		fields, _ := kept.(config.Document)
		result := config.Document{}
		for key, field := range value {
			// A Service's port of 0 asks the server to choose one.
			chosen := field == int64(0) && slices.Contains([]string{"nodePort", "healthCheckNodePort", "targetPort"}, key)
			if field := storedValue(field, fields[key]); field != nil && !chosen {
				result[key] = field
			}
		}
		if len(result) == 0 && kept == nil {
			return nil
		}
		return result
	case []any:
		items, _ := kept.([]any)
		if len(items) != len(value) {
			items = make([]any, len(value))
		}
		result := slices.Clone(value)
		for i, item := range value {
			if item := storedValue(item, items[i]); item != nil {
				result[i] = item
			}
		}
		return result
	}
	switch {
	case kept != nil:
		return kept
	case value == "":
		return nil // It asks for a default, or for a controller to fill it in.
	case value == any(false):
		return omittedBool(false)
	case value == int64(0):
		return omittedNumber(0)
	}
	return value
}

// encodeStringData moves a Secret's stringData into its data. The server would do that too,
// but then nobody would own the keys, and one that left the manifest would stay.
func encodeStringData(object config.Document) error {
	plain, _ := object["stringData"].(config.Document)
	if object["apiVersion"] != "v1" || object["kind"] != "Secret" || plain == nil {
		return nil
	}
	if object["data"] == nil {
		object["data"] = config.Document{}
	}
	data, isMap := object["data"].(config.Document)
	if !isMap {
		return errors.New("data is not a map")
	}
	for key, value := range plain {
		text, isText := value.(string)
		if !isText && value != nil {
			return fmt.Errorf("stringData.%s is not text: put it in quotes", key)
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	delete(object, "stringData")
	return nil
}
