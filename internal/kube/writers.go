package kube

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Writers returns the field managers, other than nodectl, that last wrote a key
// of a whole Node. The server tracks all of a Node's taints as one field.
func Writers(node *corev1.Node, key config.Key) []string {
	var writers []string
	for _, entry := range node.ManagedFields {
		var fields struct {
			Metadata struct {
				Labels      map[string]struct{} `json:"f:labels"`
				Annotations map[string]struct{} `json:"f:annotations"`
			} `json:"f:metadata"`
			Spec struct {
				Taints *struct{} `json:"f:taints"`
			} `json:"f:spec"`
		}
		if entry.Manager == fieldManager || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		_, label := fields.Metadata.Labels["f:"+key.Name]
		_, annotation := fields.Metadata.Annotations["f:"+key.Name]
		if key.Kind == config.Label && label || key.Kind == config.Annotation && annotation || key.Kind == config.Taint && fields.Spec.Taints != nil {
			writers = append(writers, entry.Manager)
		}
	}
	return writers
}
