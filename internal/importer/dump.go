package importer

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodectl/nodectl/config"
)

// addNode reads one Node of the output of kubectl get nodes.
func (in *input) addNode(doc document) error {
	var object struct {
		Metadata struct {
			Name        string            `json:"name" yaml:"name"`
			Labels      map[string]string `json:"labels" yaml:"labels"`
			Annotations map[string]string `json:"annotations" yaml:"annotations"`
		} `json:"metadata" yaml:"metadata"`
		Spec struct {
			Taints []taint `json:"taints" yaml:"taints"`
		} `json:"spec" yaml:"spec"`
	}
	if err := doc.decode(&object); err != nil {
		return err
	}
	name, all := object.Metadata.Name, values{}
	if !isNodeName(name) {
		return fmt.Errorf("%q can't be a Node's name", name)
	}
	for key, value := range object.Metadata.Labels {
		if all[labelKey(key)] = value; isPoolLabel(labelKey(key)) { // It may become a selector, which nothing else checks.
			if err := config.CheckValue(labelKey(key), value); err != nil {
				return fmt.Errorf("the Node %s: %w", name, err)
			}
		}
	}
	for key, value := range object.Metadata.Annotations {
		all[config.Key{Kind: config.Annotation, Name: key}] = value
	}
	for _, t := range object.Spec.Taints {
		all[t.key()] = t.Value
	}
	if earlier, found := in.nodes[name]; found && !maps.Equal(earlier.Values, all) {
		return fmt.Errorf("the Node %s is described twice, with other keys; import one dump at a time", name)
	}
	in.nodes[name] = Node{name, all}
	return nil
}

func isNodeName(name string) bool { return len(content.IsDNS1123Subdomain(name)) == 0 }
