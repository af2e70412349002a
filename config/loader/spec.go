package loader

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

// k0sctlAPIVersion is the other version of the file that nodectl reads.
const k0sctlAPIVersion = "k0sctl.k0sproject.io/v1beta1"

// ownAPIVersion matches the two versions, and misspellings of them.
var ownAPIVersion = regexp.MustCompile(`^([Nn]odectl|k0sctl)`)

// clusterDraft is the cluster's document as it was read, before inheritance.
type clusterDraft struct {
	config.Cluster
	distroPos, prunePos config.Position
	manifests           []placed[manifestEntry]
	defaults            placed[patch[level]]
	groups, hosts       []placed[patch[level]]
}

func fileShape(defs definitions) shape[patch[clusterDraft]] {
	itself := func(c *clusterDraft) *clusterDraft { return c }
	ignore := func(*clusterDraft, *decoder, string) {}
	kind := scalar(anyOf(&schema{Enum: []string{"Cluster"}}, matching(`\$|^(cluster|CLUSTER)$`)), func(_ *decoder, text string) (string, error) {
		if !strings.EqualFold(text, "Cluster") {
			return "", fmt.Errorf("unknown kind %s; write Cluster", wording.Quote(text))
		}
		return text, nil
	})
	metadata := object("metadata",
		set("name", "The name under which nodectl records what this file wrote. Pruning needs it.", line(), func(c *clusterDraft) *string { return &c.Name }),
		set("user", "The user's name in a generated kubeconfig.", line(), func(c *clusterDraft) *string { return &c.User }),
	)
	fields := []field[clusterDraft]{
		with("apiVersion", "The file's format. k0sctl's implies k0s.", oneOf("apiVersion", config.APIVersion, k0sctlAPIVersion), ignore),
		with("kind", "Always Cluster.", kind, ignore),
		nested("metadata", "What identifies the file.", metadata, itself),
	}
	spec := specFields(defs)
	for _, f := range spec {
		fields = append(fields, refused[clusterDraft](f.name, "move it under spec"))
	}
	for _, name := range []string{"labels", "taints", "annotations"} {
		spec = append(spec, refused[clusterDraft](name, "move it to spec.defaults, a group or a host"))
	}
	file := object("the file", append(fields, nested("spec", "The cluster.", object("spec", spec...), itself).evenIfNull())...)
	file.schema.PatternProperties = map[string]*schema{"^" + extensionPrefix: {Description: "Ignored. It can hold anchors."}}
	return file
}

func specFields(defs definitions) []field[clusterDraft] {
	defaults, group, host := levelShapes(defs)
	kubeconfig := object("spec.kubeconfig",
		set("path", "The kubeconfig file.", localPath(), func(k *config.Kubeconfig) *string { return &k.Path }),
		set("context", "The context to use.", line(), func(k *config.Kubeconfig) *string { return &k.Context }),
	)
	return []field[clusterDraft]{
		with("kubeadm", "Install Kubernetes with kubeadm.", place(kubeadmShape()), func(c *clusterDraft, _ *decoder, k placed[*config.Kubeadm]) {
			c.Kubeadm, c.distroPos = k.value, k.pos
		}).evenIfNull(),
		with("k0s", "Install k0s.", place(k0sShape()), func(c *clusterDraft, _ *decoder, k placed[*config.K0s]) {
			c.K0s, c.distroPos = k.value, k.pos
		}).evenIfNull(),
		nested("kubeconfig", "How to reach the API without a controller's credentials.", kubeconfig, func(c *clusterDraft) *config.Kubeconfig { return &c.Kubeconfig }),
		set("manifests", "Files, directories, globs and downloads of Kubernetes objects, applied once the API is up.",
			list(place(manifestShape())), func(c *clusterDraft) *[]placed[manifestEntry] { return &c.manifests }),
		with("options", "How a run behaves.", optionsShape(), func(c *clusterDraft, d *decoder, p patch[config.Options]) {
			p.apply(&c.Options)
			if e := p.find("prune"); e != nil {
				c.prunePos = d.pos(e.key)
			}
		}),
		set("defaults", "Settings for every host and Node in the file. Groups override them, and a host overrides both.",
			place(defaults), func(c *clusterDraft) *placed[patch[level]] { return &c.defaults }),
		set("groups", "Settings for the hosts that list a group, and Node keys for the Nodes that it selects.",
			list(place(group)), func(c *clusterDraft) *[]placed[patch[level]] { return &c.groups }),
		set("hosts", "The machines.", list(place(host)), func(c *clusterDraft) *[]placed[patch[level]] { return &c.hosts }),
	}
}
