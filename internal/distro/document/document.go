// Package document reads and edits YAML whose shape another program defines.
package document

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"sigs.k8s.io/yaml"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// Parse reads a YAML document. It returns nil if the text is not one.
func Parse(text string) config.Document {
	var doc config.Document
	if text == "" || yaml.Unmarshal([]byte(text), &doc) != nil {
		return nil
	}
	return doc
}

// Render writes documents as one YAML stream.
func Render(docs ...config.Document) string {
	var rendered string
	for _, doc := range docs {
		text, _ := yaml.Marshal(doc) // This can't fail, because the loader accepts only plain data.
		rendered += "---\n" + string(text)
	}
	return rendered
}

// Clone returns a deep copy, with the same Go types that Parse gives.
func Clone(doc config.Document) config.Document {
	if cloned := Parse(Render(doc)); cloned != nil {
		return cloned
	}
	return config.Document{}
}

// Get returns the value at a path, or nil.
func Get(doc config.Document, path ...string) any {
	var value any = doc
	for _, key := range path {
		section, _ := value.(config.Document)
		value = section[key]
	}
	return value
}

// Text returns the value at a path as a string, which is empty if there is none.
func Text(doc config.Document, path ...string) string {
	if value := Get(doc, path...); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// Number returns the integer at a path, or otherwise.
func Number(doc config.Document, otherwise int, path ...string) int {
	if n, err := strconv.Atoi(Text(doc, path...)); err == nil {
		return n
	}
	return otherwise
}

// Put sets the value at a path, and creates missing sections.
func Put(doc config.Document, value any, path ...string) {
	for _, key := range path[:len(path)-1] {
		section, isSection := doc[key].(config.Document)
		if !isSection {
			section = config.Document{}
			doc[key] = section
		}
		doc = section
	}
	doc[path[len(path)-1]] = value
}

// PutDefault sets the value at a path, unless the path has one or the value is empty.
func PutDefault(doc config.Document, value string, path ...string) {
	if value != "" && Get(doc, path...) == nil {
		Put(doc, value, path...)
	}
}

// Drop deletes the value at a path.
func Drop(doc config.Document, path ...string) {
	section, _ := Get(doc, path[:len(path)-1]...).(config.Document)
	delete(section, path[len(path)-1])
}

// AddTo appends to the list at a path those texts that it doesn't have.
func AddTo(doc config.Document, texts []string, path ...string) {
	list, _ := Get(doc, path...).([]any)
	for _, item := range texts {
		if item != "" && !slices.Contains(list, any(item)) {
			list = append(list, item)
		}
	}
	if len(list) > 0 {
		Put(doc, list, path...)
	}
}

// Texts returns the list at a path as strings.
func Texts(doc config.Document, path ...string) []string {
	list, _ := Get(doc, path...).([]any)
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = fmt.Sprint(item)
	}
	return items
}

// Show returns a value on one line, for a plan. It is empty for nil.
func Show(value any) string {
	if text, isText := value.(string); isText && text != "" || value == nil {
		return text
	}
	text, _ := json.Marshal(value) // As in Render.
	return string(text)
}

// Differences returns the settings in which two documents differ.
func Differences(prefix string, a, b config.Document) []plan.Setting {
	keys := slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	slices.Sort(keys)
	var settings []plan.Setting
	for _, key := range slices.Compact(keys) {
		x, xIsSection := a[key].(config.Document)
		y, yIsSection := b[key].(config.Document)
		switch {
		case (xIsSection || a[key] == nil) && (yIsSection || b[key] == nil):
			settings = append(settings, Differences(prefix+key+".", x, y)...)
		case Render(config.Document{key: a[key]}) != Render(config.Document{key: b[key]}):
			settings = append(settings, plan.Setting{Name: prefix + key, Old: Show(a[key]), New: Show(b[key])})
		}
	}
	return settings
}
