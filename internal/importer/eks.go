package importer

import (
	"cmp"

	"github.com/nodectl/nodectl/config"
)

// eksGroup is a managed node group, as the AWS CLI prints it.
type eksGroup struct {
	Name    string            `json:"nodegroupName" yaml:"nodegroupName"`
	Cluster string            `json:"clusterName" yaml:"clusterName"`
	Labels  map[string]string `json:"labels" yaml:"labels"`
	Taints  []taint           `json:"taints" yaml:"taints"`
	Scaling struct {
		MinSize     *int `json:"minSize" yaml:"minSize"`
		DesiredSize *int `json:"desiredSize" yaml:"desiredSize"`
	} `json:"scalingConfig" yaml:"scalingConfig"`
}

// taint is a taint as Kubernetes, EKS and eksctl write it.
type taint struct {
	Key    string `json:"key" yaml:"key"`
	Value  string `json:"value" yaml:"value"`
	Effect string `json:"effect" yaml:"effect"`
}

func (t taint) key() config.Key { return config.Key{Kind: config.Taint, Name: t.Key, Effect: t.Effect} }

func (in *input) addEKS(doc document) error {
	var g eksGroup
	if err := doc.decode(&g); err != nil {
		return err
	}
	in.pools = append(in.pools, g.pool())
	return nil
}

func (g eksGroup) pool() pool {
	p := pool{label: eksLabel, name: g.Name, cluster: g.Cluster, values: values{}, mayBeEmpty: isZero(g.Scaling.MinSize) || isZero(g.Scaling.DesiredSize)}
	p.addLabels(g.Labels)
	delete(p.values, labelKey(eksLabel)) // EKS sets it, and the group is selected by it
	effects := map[string]string{"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute", "PREFER_NO_SCHEDULE": "PreferNoSchedule"}
	for _, t := range g.Taints {
		t.Effect = cmp.Or(effects[t.Effect], t.Effect)
		p.values[t.key()] = t.Value
	}
	return p
}
