package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// kopsObject is an InstanceGroup or a Cluster.
type kopsObject struct {
	Kind     string `json:"kind" yaml:"kind"`
	Metadata struct {
		Name   string            `json:"name" yaml:"name"`
		Labels map[string]string `json:"labels" yaml:"labels"`
	} `json:"metadata" yaml:"metadata"`
	Spec struct {
		Role       string            `json:"role" yaml:"role"`
		Manager    string            `json:"manager" yaml:"manager"`
		MinSize    *int              `json:"minSize" yaml:"minSize"`
		NodeLabels map[string]string `json:"nodeLabels" yaml:"nodeLabels"`
		Taints     []string          `json:"taints" yaml:"taints"`
		Kubelet    kopsKubelet       `json:"kubelet" yaml:"kubelet"`
	} `json:"spec" yaml:"spec"`
}

type kopsKubelet struct {
	NodeLabels map[string]string `json:"nodeLabels" yaml:"nodeLabels"`
	Taints     []string          `json:"taints" yaml:"taints"`
}

// kopsGroup is an instance group, from kops or from Terraform.
type kopsGroup struct {
	name, cluster, role, manager string
	minSize                      *int
	// kubelets come lowest first, and hold what kops generates as well as what people wrote.
	kubelets []kopsKubelet
	declared kopsKubelet
}

func (in *input) addKops(doc document) error {
	var object kopsObject
	if err := doc.decode(&object); err != nil {
		return err
	}
	if object.Kind == "Cluster" {
		in.kopsClusters = append(in.kopsClusters, object)
	} else {
		in.kopsGroups = append(in.kopsGroups, object)
	}
	return nil
}

func (in *input) addKopsGroups() {
	for _, object := range in.kopsGroups {
		spec := object.Spec
		g := kopsGroup{
			name: object.Metadata.Name, cluster: object.Metadata.Labels["kops.k8s.io/cluster"],
			role: spec.Role, manager: spec.Manager, minSize: spec.MinSize, declared: kopsKubelet{spec.NodeLabels, spec.Taints},
		}
		for _, cluster := range in.kopsClusters {
			if cluster.Metadata.Name == cmp.Or(g.cluster, cluster.Metadata.Name) {
				g.kubelets = append(g.kubelets, cluster.Spec.Kubelet)
			}
		}
		g.kubelets = append(g.kubelets, spec.Kubelet)
		in.addKopsGroup(g)
	}
}

func (in *input) addKopsGroup(g kopsGroup) {
	if strings.EqualFold(g.role, "Bastion") {
		in.warnf("left out %q, as a bastion has no Node", g.name)
		return
	}
	p := pool{label: kopsLabel, name: g.name, cluster: g.cluster, values: values{}, mayBeEmpty: isZero(g.minSize) || g.manager == "Karpenter"}
	add := func(k kopsKubelet) {
		p.addLabels(k.NodeLabels)
		for _, taint := range k.Taints {
			if key, value, err := config.ParseTaint(taint); err != nil {
				in.warnf("%q: left out a taint: %v", g.name, err)
			} else {
				p.values[key] = value
			}
		}
	}
	for _, kubelet := range g.kubelets {
		add(kubelet)
	}
	maps.DeleteFunc(p.values, func(key config.Key, _ string) bool { return kopsGenerates(key) })
	add(g.declared)

	if value, found := p.values[labelKey(kopsLabel)]; found && value != g.name {
		in.warnf("%q: %s is declared as %q; the file sets it to the group's name", g.name, kopsLabel, value)
	}
	p.values[labelKey(kopsLabel)] = g.name
	in.pools = append(in.pools, p)
}

// kopsGenerates reports whether kops adds the key by itself. Which of them a
// Node gets depends on the version, so taking them over would read as drift.
func kopsGenerates(key config.Key) bool {
	return slices.Contains([]string{
		"node-role.kubernetes.io/node", "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master",
		"node-role.kubernetes.io/api-server", "kubernetes.io/role", "kops.k8s.io/kops-controller-pki",
		"node.kubernetes.io/exclude-from-external-load-balancers",
	}, key.Name)
}
