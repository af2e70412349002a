package distro

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"sigs.k8s.io/yaml"

	"github.com/nodectl/nodectl/config"
)

// document is kubeadm's or k0s's configuration, whose shape is theirs to define.
type document = config.Document

// parseDocument returns nil for text that is no document.
func parseDocument(text string) document {
	var doc document
	if text == "" || yaml.Unmarshal([]byte(text), &doc) != nil {
		return nil
	}
	return doc
}

func render(docs ...document) string {
	var rendered string
	for _, doc := range docs {
		text, _ := yaml.Marshal(doc) // The loader lets only plain data in.
		rendered += "---\n" + string(text)
	}
	return rendered
}

// clone copies a document, in the types that a parsed one has.
func clone(doc document) document {
	if cloned := parseDocument(render(doc)); cloned != nil {
		return cloned
	}
	return document{}
}

func get(doc document, path ...string) any {
	var value any = doc
	for _, key := range path {
		section, _ := value.(document)
		value = section[key]
	}
	return value
}

func text(doc document, path ...string) string {
	if value := get(doc, path...); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

func number(doc document, otherwise int, path ...string) int {
	if n, err := strconv.Atoi(text(doc, path...)); err == nil {
		return n
	}
	return otherwise
}

// put sets a value, making the sections on the way.
func put(doc document, value any, path ...string) {
	for _, key := range path[:len(path)-1] {
		section, isSection := doc[key].(document)
		if !isSection {
			section = document{}
			doc[key] = section
		}
		doc = section
	}
	doc[path[len(path)-1]] = value
}

// putDefault sets a text that isn't empty where there is none yet.
func putDefault(doc document, value string, path ...string) {
	if value != "" && get(doc, path...) == nil {
		put(doc, value, path...)
	}
}

func drop(doc document, path ...string) {
	section, _ := get(doc, path[:len(path)-1]...).(document)
	delete(section, path[len(path)-1])
}

// addTo adds the texts that a list lacks.
func addTo(doc document, texts []string, path ...string) {
	list, _ := get(doc, path...).([]any)
	for _, item := range texts {
		if item != "" && !slices.Contains(list, any(item)) {
			list = append(list, item)
		}
	}
	if len(list) > 0 {
		put(doc, list, path...)
	}
}

func texts(doc document, path ...string) []string {
	list, _ := get(doc, path...).([]any)
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = fmt.Sprint(item)
	}
	return items
}

// differences names the paths at which two documents differ, and never their values, which may be secret.
func differences(prefix string, a, b document) []string {
	keys := slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	slices.Sort(keys)
	var paths []string
	for _, key := range slices.Compact(keys) {
		x, xIsSection := a[key].(document)
		y, yIsSection := b[key].(document)
		switch {
		case (xIsSection || a[key] == nil) && (yIsSection || b[key] == nil):
			paths = append(paths, differences(prefix+key+".", x, y)...)
		case render(document{key: a[key]}) != render(document{key: b[key]}):
			paths = append(paths, prefix+key)
		}
	}
	return paths
}
