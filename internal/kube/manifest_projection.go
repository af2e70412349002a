package kube

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/nodectl/nodectl/config"
)

// projection cuts a live object down to the fields that a manifest sets. The result equals the manifest if nothing differs.
type projection struct {
	// trustOwned takes the manifest's value for each field that the applier still owns.
	trustOwned bool
	// addOwned also keeps the owned fields that the manifest doesn't set, which the next apply removes.
	addOwned bool
	// exactLeaves says that an owned map or list with no owned parts is always owned as one value.
	// Otherwise it may also be one whose parts were all removed.
	exactLeaves bool
	// onMissing, if set, is called for each of the manifest's fields that the object lacks.
	onMissing func()
}

func (p projection) object(want, live config.Document, own, all fieldSet) config.Document {
	return p.fields(want, live, own, all, false)
}

// value returns the projection of one field, or nil if the object lacks it. own and all are the field's parts of [ownership].
func (p projection) value(want, live any, own, all fieldSet) any {
	whole := own != nil && len(all) == 0
	trusted := func(wanted, have int) bool {
		return p.trustOwned && whole && (p.exactLeaves || have > 0 || wanted == 0)
	}
	switch want := want.(type) {
	case config.Document:
		have, isMap := live.(config.Document)
		if trusted(len(want), len(have)) {
			return want
		}
		if result := p.fields(want, have, own, all, p.addOwned && whole && len(want) > 0); isMap || len(result) > 0 {
			return result
		}
	case []any:
		have, isList := live.([]any)
		if trusted(len(want), len(have)) {
			return want
		}
		if result := p.items(want, have, own, all); isList || len(result) > 0 || len(want) == 0 {
			return result
		}
	case omittedBool, omittedNumber:
		if live == nil || reflect.ValueOf(live).IsZero() || p.trustOwned && own != nil {
			return want
		}
	default:
		if p.trustOwned && own != nil {
			return want
		}
	}
	if live == nil && p.onMissing != nil {
		p.onMissing()
	}
	return live
}

// fields projects a map. whole says that the next apply replaces all of it.
func (p projection) fields(want, live config.Document, own, all fieldSet, whole bool) config.Document {
	owned := func(key string) fieldSet {
		if whole {
			return own
		}
		return own["f:"+key]
	}
	result := config.Document{}
	for key, field := range want {
		if value := p.value(field, live[key], owned(key), all["f:"+key]); value != nil {
			result[key] = value
		}
	}
	for key, field := range live {
		if p.addOwned && want[key] == nil && owned(key) != nil && field != nil && (!whole || !oftenDefaulted(key)) {
			result[key] = p.ownedPart(field, owned(key), all["f:"+key])
		}
	}
	return result
}

// oftenDefaulted reports whether the server fills a field in inside values that are owned as a whole. A diff would show it as removed.
func oftenDefaulted(key string) bool {
	return slices.Contains([]string{"apiGroup", "apiVersion", "creationTimestamp", "divisor", "kind", "protocol", "scope", "status", "volumeMode"}, key)
}

// ownedPart returns what the applier owns of a value that the manifest doesn't set.
func (p projection) ownedPart(live any, own, all fieldSet) any {
	if fields, isMap := live.(config.Document); isMap && len(all) > 0 {
		return p.fields(nil, fields, own, all, false)
	}
	if items, isList := live.([]any); isList && len(all) > 0 {
		return p.items(nil, items, own, all)
	}
	return live
}

// items projects a list. Where the server tracks its items one by one, those that others added are left out.
func (p projection) items(want, live []any, own, all fieldSet) []any {
	keys, result := parseItemKeys(all), []any{}
	if len(keys) == 0 {
		if p.trustOwned {
			own = nil // It isn't owned as a whole, so none of its items is.
		}
		for i, item := range live {
			if i < len(want) {
				item = p.value(want[i], item, own, nil)
			}
			result = append(result, item)
		}
		return result
	}
	unmatched := map[string][]any{}
	for _, item := range live {
		key := keys.find(item)
		unmatched[key] = append(unmatched[key], item)
	}
	for _, item := range want {
		var have any
		key := keys.find(item)
		if found := unmatched[key]; key != "" && len(found) > 0 {
			have, unmatched[key] = found[0], found[1:]
		}
		if value := p.value(item, have, own[key], all[key]); value != nil {
			result = append(result, value)
		}
	}
	for _, key := range keys {
		if found := unmatched[key.text]; p.addOwned && own[key.text] != nil && len(found) > 0 {
			result = append(result, p.ownedPart(found[0], own[key.text], all[key.text]))
		}
	}
	return result
}

// itemKey identifies a list item: by some of its fields, or by its whole value.
type itemKey struct {
	text  string
	value any
}

type itemKeys []itemKey

func parseItemKeys(fields fieldSet) itemKeys {
	var keys itemKeys
	for _, text := range slices.Sorted(maps.Keys(fields)) {
		key := itemKey{text: text}
		if (strings.HasPrefix(text, "k:") || strings.HasPrefix(text, "v:")) && json.Unmarshal([]byte(text[2:]), &key.value) == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// find returns an item's key in a [fieldSet], or "".
func (keys itemKeys) find(item any) string {
	for _, key := range keys {
		if key.matches(item) {
			return key.text
		}
	}
	return ""
}

// matches lets an item leave out a part of its key, which the server then fills in with a default.
func (k itemKey) matches(item any) bool {
	parts, byFields := k.value.(config.Document)
	fields, isMap := item.(config.Document)
	if !byFields || !isMap {
		return reflect.DeepEqual(k.value, item)
	}
	for name, part := range parts {
		value := fields[name]
		if value == nil && name == "protocol" {
			value = "TCP"
		}
		if value != nil && !reflect.DeepEqual(value, part) {
			return false
		}
	}
	return true
}
