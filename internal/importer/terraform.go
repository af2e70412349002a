package importer

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type terraformValues struct {
	Root terraformModule `json:"root_module"`
}

type terraformModule struct {
	Resources []struct {
		Address string   `json:"address"`
		Type    string   `json:"type"`
		Values  document `json:"values"`
	} `json:"resources"`
	Children []terraformModule `json:"child_modules"`
}

func (in *input) addTerraform(doc document) error {
	var shown struct {
		State   *terraformValues `json:"values"`
		Plan    *terraformValues `json:"planned_values"`
		Changes []struct {
			Address string `json:"address"`
			Change  struct {
				Unknown any `json:"after_unknown"` // It has the shape of the resource.
			} `json:"change"`
		} `json:"resource_changes"`
	}
	if err := doc.decode(&shown); err != nil {
		return err
	}
	unknown := map[string][]string{}
	for _, resource := range shown.Changes {
		unknown[resource.Address] = append(unknown[resource.Address], unknownPaths("", resource.Change.Unknown)...)
	}
	return in.addModule(cmp.Or(shown.Plan, shown.State, &terraformValues{}).Root, unknown)
}

var labelOrTaintPath = regexp.MustCompile(`^(kubelet\.\d+\.)?(labels|node_labels|taints?)(\.|$)|^kubelet$`)

// unknownPaths lists the labels and taints that a plan marks as known only after apply, such as labels.tier or taint.0.value.
func unknownPaths(prefix string, marks any) (paths []string) {
	switch marks := marks.(type) {
	case bool:
		if path := strings.TrimSuffix(prefix, "."); marks && labelOrTaintPath.MatchString(path) {
			return []string{path}
		}
	case []any:
		for i, item := range marks {
			paths = append(paths, unknownPaths(prefix+strconv.Itoa(i)+".", item)...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(marks)) {
			paths = append(paths, unknownPaths(prefix+name+".", marks[name])...)
		}
	}
	return paths
}

// knownLabels removes the labels that a plan doesn't know yet from the map at path.
func knownLabels(labels map[string]string, path string, unknown []string) map[string]string {
	maps.DeleteFunc(labels, func(name, _ string) bool { return slices.Contains(unknown, path+"."+name) })
	return labels
}

// knownTaints returns the taints of the list at path that a plan knows completely.
func knownTaints[Taint any](taints []Taint, path string, unknown []string) (known []Taint) {
	for i, taint := range taints {
		if !slices.ContainsFunc(unknown, func(u string) bool { return strings.HasPrefix(u+".", fmt.Sprintf("%s.%d.", path, i)) }) {
			known = append(known, taint)
		}
	}
	return known
}

func (in *input) addModule(module terraformModule, unknown map[string][]string) error {
	for _, r := range module.Resources {
		var err error
		switch {
		case r.Values.decode == nil:
			continue
		case r.Type == "aws_eks_node_group":
			err = in.addTerraformEKS(r.Address, r.Values, unknown[r.Address])
		case r.Type == "kops_instance_group":
			err = in.addTerraformKops(r.Values, unknown[r.Address])
		default:
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", r.Address, err)
		}
		if paths := unknown[r.Address]; len(paths) > 0 {
			in.warnf("%q: left out %q, which the plan doesn't know yet. Import the state after terraform apply", r.Address, paths)
		}
	}
	for _, child := range module.Children {
		if err := in.addModule(child, unknown); err != nil {
			return err
		}
	}
	return nil
}

func (in *input) addTerraformEKS(address string, doc document, unknown []string) error {
	var r struct {
		Name    string            `json:"node_group_name"`
		Cluster string            `json:"cluster_name"`
		Labels  map[string]string `json:"labels"`
		Taint   []taint           `json:"taint"`
		Taints  []taint           `json:"taints"` // the data source's spelling
		Scaling []struct {
			MinSize     *int `json:"min_size"`
			DesiredSize *int `json:"desired_size"`
		} `json:"scaling_config"`
	}
	if err := doc.decode(&r); err != nil {
		return err
	}
	if r.Name == "" {
		in.warnf("left out %q, whose name isn't known until Terraform creates it. Import the state after terraform apply", address)
		return nil
	}
	g := eksGroup{Name: r.Name, Cluster: r.Cluster, Labels: knownLabels(r.Labels, "labels", unknown), Taints: slices.Concat(knownTaints(r.Taint, "taint", unknown), r.Taints)}
	for _, scaling := range r.Scaling {
		g.Scaling.MinSize, g.Scaling.DesiredSize = scaling.MinSize, scaling.DesiredSize
	}
	in.pools = append(in.pools, g.pool())
	return nil
}

type terraformKubelet struct {
	NodeLabels map[string]string `json:"node_labels"`
	Taints     []string          `json:"taints"`
}

// known returns what a plan knows of the block whose path starts with prefix.
func (k terraformKubelet) known(prefix string, unknown []string) kopsKubelet {
	return kopsKubelet{knownLabels(k.NodeLabels, prefix+"node_labels", unknown), knownTaints(k.Taints, prefix+"taints", unknown)}
}

func (in *input) addTerraformKops(doc document, unknown []string) error {
	var r struct {
		terraformKubelet
		Name    string             `json:"name"`
		Cluster string             `json:"cluster_name"`
		Role    string             `json:"role"`
		Manager string             `json:"manager"`
		MinSize *int               `json:"min_size"`
		Kubelet []terraformKubelet `json:"kubelet"`
	}
	if err := doc.decode(&r); err != nil {
		return err
	}
	g := kopsGroup{name: r.Name, cluster: r.Cluster, role: r.Role, manager: r.Manager, minSize: r.MinSize, declared: r.known("", unknown)}
	for i, kubelet := range r.Kubelet {
		g.kubelets = append(g.kubelets, kubelet.known(fmt.Sprintf("kubelet.%d.", i), unknown))
	}
	in.addKopsGroup(g)
	return nil
}
