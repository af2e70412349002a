package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// eksctlGroup is an entry of nodeGroups or managedNodeGroups in eksctl's ClusterConfig.
type eksctlGroup struct {
	Name      string              `json:"name" yaml:"name"`
	Labels    map[string]document `json:"labels" yaml:"labels"`
	Taints    document            `json:"taints" yaml:"taints"`
	MinSize   *int                `json:"minSize" yaml:"minSize"`
	Desired   *int                `json:"desiredCapacity" yaml:"desiredCapacity"`
	Bootstrap string              `json:"overrideBootstrapCommand" yaml:"overrideBootstrapCommand"`
	Kubelet   struct {
		Taints document `json:"registerWithTaints" yaml:"registerWithTaints"`
	} `json:"kubeletExtraConfig" yaml:"kubeletExtraConfig"`
}

func (in *input) addEksctl(doc document) error {
	var cluster struct {
		Metadata struct {
			Name string `json:"name" yaml:"name"`
		} `json:"metadata" yaml:"metadata"`
		Unmanaged []eksctlGroup `json:"nodeGroups" yaml:"nodeGroups"`
		Managed   []eksctlGroup `json:"managedNodeGroups" yaml:"managedNodeGroups"`
	}
	if err := doc.decode(&cluster); err != nil {
		return err
	}
	groups := slices.Concat(cluster.Unmanaged, cluster.Managed)
	if len(groups) == 0 {
		in.warnf("the eksctl cluster %q has no nodeGroups or managedNodeGroups; run nodectl import with no FILE to read its live Nodes", cluster.Metadata.Name)
	}
	for i, g := range groups {
		p := pool{label: eksLabel, name: g.Name, cluster: cluster.Metadata.Name, values: values{}, mayBeEmpty: isZero(g.MinSize) || isZero(g.Desired)}
		if i < len(cluster.Unmanaged) {
			p.label = eksctlLabel
		}
		if err := in.addEksctlGroup(p, g); err != nil {
			return err
		}
	}
	return nil
}

func (in *input) addEksctlGroup(p pool, g eksctlGroup) error {
	if g.Name == "" {
		in.warnf("left out a node group that has no name; add the name that eksctl get nodegroup shows")
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(g.Labels)) {
		if value, err := g.Labels[name].text("true", "false"); err != nil && !g.Labels[name].isNull() {
			in.warnf("%q: left out label %q, which %v", g.Name, name, err)
		} else {
			p.values[labelKey(name)] = value
		}
	}
	delete(p.values, labelKey(p.label)) // The Nodes get it anyway, and the group is selected by it.
	taints, err := g.taints()
	if err != nil {
		return err
	}
	for _, t := range taints {
		p.values[t.key()] = t.Value
	}
	if strings.Contains(g.Bootstrap, "node-labels") || strings.Contains(g.Bootstrap, "register-with-taints") {
		in.warnf("%q: left out any labels and taints that only overrideBootstrapCommand sets", g.Name)
	}
	if !g.Kubelet.Taints.isNull() {
		in.warnf("%q: left out the taints of kubeletExtraConfig.registerWithTaints", g.Name)
	}
	in.pools = append(in.pools, p)
	return nil
}

// taints reads both of eksctl's forms: a list, and a map from key to [value:]Effect.
func (g eksctlGroup) taints() (taints []taint, err error) {
	if g.Taints.isList {
		err = g.Taints.decode(&taints)
		return taints, err
	}
	fields, err := g.Taints.fields()
	if err != nil {
		return nil, fmt.Errorf("the taints of %q: %w", g.Name, err)
	}
	for name, field := range fields {
		text, _ := field.text("true", "false") // Any other value has no effect, and gets a warning for that.
		value, effect, found := strings.Cut(text, ":")
		if !found {
			value, effect = "", text
		}
		taints = append(taints, taint{name, value, effect})
	}
	return taints, nil
}
