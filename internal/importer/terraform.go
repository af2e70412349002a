package importer

import (
	"cmp"
	"fmt"
	"slices"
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
		State *terraformValues `json:"values"`
		Plan  *terraformValues `json:"planned_values"`
	}
	if err := doc.decode(&shown); err != nil {
		return err
	}
	return in.addModule(cmp.Or(shown.Plan, shown.State, &terraformValues{}).Root)
}

func (in *input) addModule(module terraformModule) error {
	for _, r := range module.Resources {
		var err error
		switch {
		case r.Values.decode == nil:
		case r.Type == "aws_eks_node_group":
			err = in.addTerraformEKS(r.Address, r.Values)
		case r.Type == "kops_instance_group":
			err = in.addTerraformKops(r.Values)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", r.Address, err)
		}
	}
	for _, child := range module.Children {
		if err := in.addModule(child); err != nil {
			return err
		}
	}
	return nil
}

func (in *input) addTerraformEKS(address string, doc document) error {
	var r struct {
		Name    string            `json:"node_group_name"`
		Cluster string            `json:"cluster_name"`
		Labels  map[string]string `json:"labels"`
		Taint   []eksTaint        `json:"taint"`
		Taints  []eksTaint        `json:"taints"` // the data source's spelling
		Scaling []struct {
			MinSize     *int `json:"min_size"`
			DesiredSize *int `json:"desired_size"`
		} `json:"scaling_config"`
	}
	if err := doc.decode(&r); err != nil {
		return err
	}
	if r.Name == "" {
		in.warnf("left out %q, whose name isn't known until Terraform creates it; import the state afterwards", address)
		return nil
	}
	g := eksGroup{Name: r.Name, Cluster: r.Cluster, Labels: r.Labels, Taints: slices.Concat(r.Taint, r.Taints)}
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

func (in *input) addTerraformKops(doc document) error {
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
	g := kopsGroup{name: r.Name, cluster: r.Cluster, role: r.Role, manager: r.Manager, minSize: r.MinSize, declared: kopsKubelet(r.terraformKubelet)}
	for _, kubelet := range r.Kubelet {
		g.kubelets = append(g.kubelets, kopsKubelet(kubelet))
	}
	in.addKopsGroup(g)
	return nil
}
