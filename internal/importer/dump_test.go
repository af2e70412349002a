package importer

import (
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/nodectl/nodectl/config"
)

func TestNodeDumpIsReadAsLiveNodesAre(t *testing.T) {
	want := FromNodes([]Node{
		{"a", values{labelKey("site"): "x", {Kind: config.Annotation, Name: "owner"}: "ops", {Kind: config.Taint, Name: "gpu", Effect: "NoSchedule"}: ""}},
		{"b", values{labelKey("site"): "x"}},
	})
	dump := sample(t, "nodes.yaml")
	asJSON, err := yaml.YAMLToJSON([]byte(dump))
	require.NoError(t, err)
	const fromAPI = `{"kind": "NodeList", "items": [{"metadata": {"name": "b", "labels": {"site": "x"}}},
		{"metadata": {"name": "a", "labels": {"site": "x"}, "annotations": {"owner": "ops"}}, "spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}]}`
	for _, input := range []string{dump, string(asJSON), fromAPI, dump + "---\n" + dump} {
		require.Equal(t, want, imported(t, input), input)
	}
}

func TestKeysOfEksctlAndCiliumAreNotDeclared(t *testing.T) {
	result := imported(t, "kind: Node\nmetadata: {name: a, labels: {tier: web, alpha.eksctl.io/nodegroup-name: web, alpha.eksctl.io/instance-id: i-1},\n"+
		"  annotations: {io.cilium.network.ipv4-pod-cidr: 192.0.2.0/24}}")
	require.Contains(t, string(result.YAML), "selector: alpha.eksctl.io/nodegroup-name=web")
	require.Equal(t, map[string][]string{"web": {"tier=web"}}, applied(t, result))
}
