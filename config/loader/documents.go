package loader

import (
	"errors"
	"maps"
	"math"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

func documentShape() shape[config.Document] {
	return shape[config.Document]{&schema{Type: orNull("object")}, func(d *decoder, n *yaml.Node) config.Document {
		if !d.canExpand(n) {
			return nil
		}
		return d.document(n)
	}}
}

// canExpand reports whether a value stays within the limit on aliases when they are expanded.
func (d *decoder) canExpand(n *yaml.Node) bool {
	return d.withinLimit(d.trees.CheckAliases(d.source.Name, n))
}

func (d *decoder) document(n *yaml.Node) config.Document {
	if !d.is(n, yaml.MappingNode, "a map") {
		return nil
	}
	doc, _ := d.jsonValue(n).(config.Document)
	return doc
}

// jsonValue converts a node to the Go types that Kubernetes' unstructured objects use.
func (d *decoder) jsonValue(n *yaml.Node) any {
	n = follow(n)
	switch {
	case d.halted || isNull(n):
		return nil
	case n.Kind == yaml.MappingNode:
		doc := config.Document{}
		for _, p := range d.pairs(n) {
			doc[p.key.Value] = d.jsonValue(p.value)
		}
		return doc
	case n.Kind == yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			items[i] = d.jsonValue(item)
		}
		return items
	}
	return d.jsonScalar(n)
}

// jsonScalar expands the variables in a value. If it is unquoted, it gets the type that kubectl would give it.
func (d *decoder) jsonScalar(n *yaml.Node) any {
	text, _ := d.expand(d.pos(n), n.Value)
	if n.Style != 0 && n.Tag != "!!int" && n.Tag != "!!float" && n.Tag != "!!bool" {
		return text
	}
	if value, ok := parseBool(text); ok {
		return value
	}
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: text}
	var whole int64
	var fraction float64
	switch tag := plain.ShortTag(); {
	case tag == "!!null":
		return nil
	case tag == "!!int" && plain.Decode(&whole) == nil:
		return whole
	case tag != "!!int" && tag != "!!float":
	case plain.Decode(&fraction) == nil && !math.IsInf(fraction, 0) && !math.IsNaN(fraction):
		return fraction
	default:
		d.errorf(d.pos(n), "JSON has no such number; put it in quotes")
	}
	return text
}

// textAt returns the text at a path of keys, or "".
func textAt(doc config.Document, keys ...string) string {
	last := len(keys) - 1
	for _, key := range keys[:last] {
		doc, _ = doc[key].(config.Document)
	}
	text, _ := doc[keys[last]].(string)
	return text
}

// mergeDocuments merges high over low, map by map, and changes neither.
func mergeDocuments(low, high config.Document) config.Document {
	merged := config.Document{}
	maps.Copy(merged, low)
	for key, value := range high {
		below, lowIsMap := merged[key].(config.Document)
		if above, highIsMap := value.(config.Document); lowIsMap && highIsMap {
			value = mergeDocuments(below, above)
		}
		merged[key] = value
	}
	return merged
}

// addDocument adds a document other than the cluster's own: a manifest, or k0s's ClusterConfig.
func (d *decoder) addDocument(c *config.Cluster, n *yaml.Node) {
	apiVersion, kind := d.header(n)
	switch {
	case !d.canExpand(n):
	case strings.HasPrefix(apiVersion, "kubeadm.k8s.io/"):
		d.errorf(d.pos(n), "kubeadm's %s is not an API object; move it to spec.kubeadm.config", kind)
	case !strings.HasPrefix(apiVersion, "k0s.k0sproject.io/") || !strings.EqualFold(kind, "ClusterConfig"):
		d.addManifest(c, n)
	case c.K0s == nil:
		d.errorf(d.pos(n), "a ClusterConfig %s", d.distro.lacks(k0sDistro))
	default:
		c.K0s.Config = mergeDocuments(c.K0s.Config, d.document(n))
		c.K0s.Config["kind"] = "ClusterConfig"
	}
}

func (d *decoder) addManifest(c *config.Cluster, n *yaml.Node) {
	_, kind := d.header(n)
	if items := d.lookup(n, "items"); items != nil && strings.HasSuffix(kind, "List") {
		if d.is(items, yaml.SequenceNode, "a list of objects") {
			for _, item := range items.Content {
				d.addObject(c, follow(item))
			}
		}
		return
	}
	d.addObject(c, n)
}

func (d *decoder) addObject(c *config.Cluster, n *yaml.Node) {
	switch object := d.document(n); {
	case object == nil:
	case textAt(object, "apiVersion") == "" || textAt(object, "kind") == "" || textAt(object, "metadata", "name") == "":
		d.errorf(d.pos(n), "a Kubernetes object needs apiVersion, kind and metadata.name")
	default:
		c.Manifests = append(c.Manifests, config.Manifest{Pos: d.pos(n), Object: object})
	}
}

// addManifestFiles reads spec.manifests, each file once. It only notes the downloads.
func (d *decoder) addManifestFiles(c *config.Cluster, entries []placed[manifestEntry]) {
	defer func(source config.Source) { d.source, d.verbatim = source, false }(d.source)
	d.verbatim = true
	var sources []config.Source
	seen, room := map[string]bool{}, yamlfile.MaxSize
	// downloads holds the downloads that come before each source, and at the end those that come after all.
	downloads := map[int][]config.ManifestURL{}
	for _, entry := range entries {
		path := placed[string]{entry.pos, entry.value.path}
		if from := entry.value; from.url != "" {
			downloads[len(sources)] = append(downloads[len(sources)], config.ManifestURL{Pos: entry.pos, URL: from.url, SHA256: from.sha256})
		}
		if path.value == "" || isURL(path.value) {
			continue
		}
		matches, err := yamlfile.FindDocuments(path.value, "json")
		if err != nil {
			d.errorf(path.pos, "manifests: %v", err)
		}
		for _, m := range matches {
			if seen[m.Path] {
				continue
			}
			seen[m.Path] = true
			source, err := yamlfile.ReadFile(m.Path, nil, room)
			if err != nil {
				if d.errorf(path.pos, "manifests: %v", err); errors.Is(err, yamlfile.ErrTooLarge) {
					return
				}
				continue
			}
			sources, room = append(sources, source), room-len(source.Data)
		}
	}
	if !d.withinLimit(yamlfile.CheckSize(sources, yamlfile.MaxSyntax)) {
		return
	}
	for i := range len(sources) + 1 {
		for _, download := range downloads[i] {
			download.Index = len(c.Manifests)
			c.ManifestURLs = append(c.ManifestURLs, download)
		}
		if i < len(sources) {
			d.addManifestSource(c, sources[i])
		}
	}
}

func (d *decoder) addManifestSource(c *config.Cluster, source config.Source) {
	d.source = source
	documents, _ := d.parse()
	for _, n := range documents {
		if d.canExpand(n) {
			d.addManifest(c, n)
		}
	}
}
