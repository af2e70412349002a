package loader

import (
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
	"github.com/nodectl/nodectl/internal/argv"
)

// Load decodes and validates sources that hold one cluster and any number of other documents. environ supplies
// variables and HOME. Load also reads the local files that the cluster names. The error is [config.Problems].
func Load(sources []config.Source, environ config.Environ) (*config.Cluster, error) {
	if len(sources) == 0 {
		return nil, errors.New("no cluster file was named")
	}
	d := newDecoder(environ)
	var c *config.Cluster
	if own, others := d.sortDocuments(sources); own.root != nil {
		d.source = own.source
		c = d.cluster(own.root)
		for _, other := range others {
			d.source = other.source
			d.addDocument(c, other.root)
		}
	}
	if len(d.problems) > 0 {
		return nil, listed(d.problems)
	}
	c.Warnings, c.Substituted = listed(d.warnings), d.values
	return c, nil
}

type document struct {
	source config.Source
	root   *yaml.Node
}

// sortDocuments parses the sources, and separates the cluster's document from the others.
func (d *decoder) sortDocuments(sources []config.Source) (own document, others []document) {
	if !d.withinLimit(yamlfile.CheckSize(sources, yamlfile.MaxSyntax)) {
		return document{}, nil
	}
	complete := true
	for _, d.source = range sources {
		roots, ok := d.parse()
		complete = complete && ok
		for _, root := range roots {
			apiVersion, kind := d.header(root)
			switch isOwn := ownAPIVersion.MatchString(apiVersion) || apiVersion == "" && (kind == "" || strings.EqualFold(kind, "Cluster")); {
			case !isOwn:
				others = append(others, document{d.source, root})
			case own.root == nil:
				own = document{d.source, root}
			default:
				d.errorf(d.pos(root), "this is a second cluster, after the one at %s:%d; merge them, or give a Kubernetes object its apiVersion and kind", own.source.Name, own.root.Line)
			}
		}
	}
	if d.halted {
		return document{}, nil
	}
	if own.root == nil && complete {
		pos, fix := config.Position{File: sources[0].Name, Line: 1, Column: 1}, "nodectl init writes one"
		if len(others) > 0 {
			pos = config.Position{File: others[0].source.Name, Line: others[0].root.Line, Column: others[0].root.Column}
			fix = "its apiVersion is " + config.APIVersion + ", and nodectl import converts kops files"
		}
		d.errorf(pos, "found no cluster; %s", fix)
	}
	return own, others
}

func (d *decoder) header(n *yaml.Node) (apiVersion, kind string) {
	text := func(key string) (value string) {
		if n := d.lookup(n, key); n != nil {
			value, _ = d.text(n)
		}
		return value
	}
	return text("apiVersion"), text("kind")
}

// findDistro finds the distribution before the rest is decoded, because it decides what a host's fields and flags
// mean.
func (d *decoder) findDistro(root *yaml.Node) distro {
	apiVersion, _ := d.header(root)
	spec := d.lookup(root, "spec")
	kubeadm, k0s := d.lookup(spec, "kubeadm"), d.lookup(spec, "k0s") != nil || apiVersion == k0sctlAPIVersion
	switch {
	case kubeadm != nil && k0s:
		d.errorf(d.pos(kubeadm), "a cluster has one distribution; remove spec.kubeadm, or spec.k0s and k0sctl's apiVersion")
		return k0sDistro
	case kubeadm != nil:
		return kubeadmDistro
	case k0s:
		return k0sDistro
	}
	return noDistro
}

func (d *decoder) cluster(root *yaml.Node) *config.Cluster {
	d.distro = d.findDistro(root)
	draft := clusterDraft{Options: defaultOptions(), distroPos: d.pos(root)}
	if d.distro == k0sDistro {
		draft.K0s = &config.K0s{VersionChannel: stableChannel}
	}
	fileShape(definitions{}).read(d, root).apply(&draft)
	c := new(draft.Cluster)

	if c.Options.Prune && c.Name == "" {
		d.errorf(draft.prunePos, "prune needs metadata.name, to tell this file's keys from those of other files; add a name")
	}
	d.resolve(c, &draft)
	d.checkTopology(c, draft.distroPos)
	d.checkLayering(c)
	d.addManifestFiles(c, draft.manifests)
	if c.K0s != nil && slices.ContainsFunc(c.Hosts, enablesDynamicConfig) {
		c.K0s.DynamicConfig = true
	}
	if len(d.problems) == 0 && len(c.Hosts)+len(c.Groups)+len(c.Manifests)+len(c.ManifestURLs) == 0 {
		d.warnf(d.pos(root), "the file has no hosts, groups or manifests; add spec.hosts or spec.groups")
	}
	return c
}

func enablesDynamicConfig(h *config.Host) bool {
	return h.Role.IsController() && argv.Flags(h.InstallFlags).Value("--enable-dynamic-config") == "true"
}
