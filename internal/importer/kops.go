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

		// These are only in a Cluster. The kubelet block of the control plane has another name in each API version.
		MasterKubelet       kopsKubelet `json:"masterKubelet" yaml:"masterKubelet"`
		ControlPlaneKubelet kopsKubelet `json:"controlPlaneKubelet" yaml:"controlPlaneKubelet"`
		CloudProvider       any         `json:"cloudProvider" yaml:"cloudProvider"`
	} `json:"spec" yaml:"spec"`
}

// kubeletsFor returns the blocks of a Cluster that apply to the groups of a role.
func (o kopsObject) kubeletsFor(role string) []kopsKubelet {
	if slices.Contains([]string{"master", "controlplane", "control-plane"}, strings.ToLower(role)) {
		return []kopsKubelet{o.Spec.MasterKubelet, o.Spec.ControlPlaneKubelet}
	}
	return []kopsKubelet{o.Spec.Kubelet}
}

// mayBeOnAWS is false if a Cluster names another cloud. Some API versions have a map in place of the name.
func (o kopsObject) mayBeOnAWS() bool {
	cloud, isName := o.Spec.CloudProvider.(string)
	return !isName || cloud == "aws"
}

type kopsKubelet struct {
	NodeLabels map[string]string `json:"nodeLabels" yaml:"nodeLabels"`
	Taints     []string          `json:"taints" yaml:"taints"`
}

// kopsGroup is an instance group, from kops or from Terraform.
type kopsGroup struct {
	name, cluster, role, manager string
	minSize                      *int
	// otherCloud is true if the cluster is known not to be on AWS.
	otherCloud bool
	// kubelets are in order of rising precedence. They hold what kops generates as well as what people wrote.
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
				g.kubelets, g.otherCloud = append(g.kubelets, cluster.kubeletsFor(g.role)...), !cluster.mayBeOnAWS()
			}
		}
		g.kubelets = append(g.kubelets, spec.Kubelet)
		in.addKopsGroup(g)
	}
}

func (in *input) addKopsGroup(g kopsGroup) {
	if strings.EqualFold(g.role, "Bastion") {
		in.warnf("left out %q, because a bastion has no Node", g.name)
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

	switch _, declared := p.values[labelKey(kopsLabel)]; {
	case !declared && !g.otherCloud:
		p.unlabelled = true
	case p.labelValue() != g.name:
		in.warnf("%q declares %s as %q, so its selector uses that value. Check that no group outside this input has it too", g.name, kopsLabel, p.labelValue())
	}
	p.values[labelKey(kopsLabel)] = p.labelValue()
	in.pools = append(in.pools, p)
}

// kopsGenerates reports whether kops adds the key by itself. Which of these keys a
// Node gets depends on the kops version, so a file that declared them could show false drift.
func kopsGenerates(key config.Key) bool {
	return slices.Contains([]string{
		"node-role.kubernetes.io/node", "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master",
		"node-role.kubernetes.io/api-server", "kubernetes.io/role", "kops.k8s.io/kops-controller-pki",
		"node.kubernetes.io/exclude-from-external-load-balancers",
	}, key.Name)
}
