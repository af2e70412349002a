package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/nodectl/nodectl/config"
)

// leaf is a plain value in an object, with the name of the field that holds it.
type leaf struct {
	field, text string
	// inData is set below the fields in which a Secret may hold its content.
	inData bool
}

// mapLeaves returns a copy of a value, with each plain value replaced.
func mapLeaves(value any, at leaf, replace func(leaf, any) any) any {
	switch value := value.(type) {
	case config.Document:
		fields := config.Document{}
		for key, field := range value {
			// The name is used in a list that is separated by spaces.
			below := leaf{field: strings.Join(strings.Fields(key), "_"), inData: at.inData || key == "data" || key == "annotations"}
			fields[key] = mapLeaves(field, below, replace)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapLeaves(item, at, replace)
		}
		return items
	}
	at.text = fmt.Sprint(value)
	return replace(at, value)
}

func leaves(document config.Document) map[leaf]bool {
	all := map[leaf]bool{}
	mapLeaves(document, leaf{}, func(l leaf, value any) any {
		all[l] = true
		return value
	})
	return all
}

// maskedFields names the fields of a manifest whose values came from variables.
func maskedFields(cluster *config.Cluster, object config.Document) []string {
	fields := map[string]bool{}
	for l := range leaves(object) {
		if cluster.Masks(l.text) {
			fields[l.field] = true
		}
	}
	return slices.Sorted(maps.Keys(fields))
}

// diff shows an update. It hides a Secret's content and the values that came from variables, now or at the last apply.
func (m Manifest) diff(cluster *config.Cluster) []string {
	masked := slices.Concat(m.Masked, m.Live.Masked)
	text := func(document, other config.Document, changed string) string {
		unchanged := leaves(other)
		text, _ := yaml.Marshal(mapLeaves(document, leaf{}, func(l leaf, value any) any { // It holds only what JSON can.
			secret := l.inData && m.Ref.is("Secret") || cluster.Masks(l.text)
			switch {
			case !unchanged[l] && (secret || slices.Contains(masked, l.field)):
				return changed
			case secret:
				return "(hidden)"
			}
			return value
		}))
		return strings.TrimPrefix(string(text), "{}\n")
	}
	return Diff(text(m.Before, m.After, "(hidden, old)"), text(m.After, m.Before, "(hidden, new)"))
}
