//go:build linux

package smoke

import (
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
)

// importAndApply imports the input, and requires the plan to show what is missing and one apply to settle it.
func (s *server) importAndApply(input string, missing ...string) {
	s.t.Helper()
	file := s.pipes(input, 0, "import", "-").stdout
	plan := s.pipes(file, 2, "plan", "-c", "-", "--detailed-exitcode").stdout
	for _, line := range missing {
		require.Contains(s.t, plan, line)
	}
	s.pipes(file, 0, "apply", "-c", "-")
	s.pipes(s.pipes(input, 0, "import", "-").stdout, 0, "plan", "-c", "-", "--detailed-exitcode")
}

func TestImportKops(t *testing.T) {
	s := newServer(t, "highmem-x7k2p", "highmem-b9d4q", "nodes-abcde")
	s.importAndApply(`apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: highmem}
spec: {role: Node, minSize: 2, nodeLabels: {nodetype: highmem}, taints: ["highmem:NoSchedule"]}
`, "2 Nodes: highmem-b9d4q, highmem-x7k2p\n  + label kops.k8s.io/instancegroup=highmem\n  + label nodetype=highmem\n  + taint highmem:NoSchedule\n")
	require.Equal(t, map[string]string{"kops.k8s.io/instancegroup": "highmem", "nodetype": "highmem"}, s.api.labels("highmem-x7k2p"))
	require.Contains(t, s.api.taints("highmem-x7k2p"), "highmem:NoSchedule")
	require.Empty(t, s.api.labels("nodes-abcde"))
}

func TestImportEKSWithLeastRights(t *testing.T) {
	s := newServer(t)
	s.addNode("ip-10-0-0-1.ec2.internal", map[string]string{"eks.amazonaws.com/nodegroup": "infra"})
	s.restrict("get", "list", "patch")
	s.importAndApply(`{"nodegroup": {"nodegroupName": "infra", "labels": {"node-type": "infrastructure"}, "scalingConfig": {"minSize": 1, "desiredSize": 1}}}`,
		"+ label node-type=infrastructure")
	require.Equal(t, "infrastructure", s.api.labels("ip-10-0-0-1.ec2.internal")["node-type"])
}

func TestImportTerraform(t *testing.T) {
	s := newServer(t, "web-abcde")
	s.importAndApply(`{"format_version": "1.0", "values": {"root_module": {"child_modules": [{"resources": [{
		"mode": "managed", "type": "kops_instance_group", "name": "web",
		"values": {"name": "web", "role": "Node", "min_size": 1, "node_labels": {"tier": "web"}, "taints": null,
			"kubelet": [{"node_labels": {"tier": "web", "node-role.kubernetes.io/node": "", "kubernetes.io/role": "node"}, "taints": null}]}
	}]}]}}}`, "+ label tier=web")
	require.Equal(t, map[string]string{"tier": "web", "kops.k8s.io/instancegroup": "web"}, s.api.labels("web-abcde"))
}

func TestImportLiveNodes(t *testing.T) {
	s := newServer(t)
	s.addNode("a", map[string]string{"site": "x", "rack": "1.10", "kubernetes.io/os": "linux"})
	s.addNode("b", map[string]string{"site": "x", "rack": "2"})
	s.api.taint("b", "gpu", core.TaintEffectNoSchedule)
	file := s.ok("import").stdout
	require.NotContains(t, file, "kubernetes.io")
	s.writeFile("cluster.yaml", file)
	s.settled()

	s.api.patch("b", `{"metadata":{"labels":null},"spec":{"taints":null}}`)
	require.Contains(t, s.ok("plan").stdout, "Node b\n  + label rack=2\n  + label site=x\n  + taint gpu:NoSchedule\n")
}

func TestImportNodeDump(t *testing.T) {
	s := newServer(t)
	s.addNode("a", map[string]string{"site": "x", "rack": "1.10", "kubernetes.io/os": "linux"})
	s.addNode("b", map[string]string{"site": "x"})
	s.api.taint("b", "gpu", core.TaintEffectNoSchedule)
	dump, err := s.Client.CoreV1().RESTClient().Get().Resource("nodes").SetHeader("Accept", "application/yaml").DoRaw(t.Context())
	require.NoError(t, err)
	file := s.pipes(string(dump), 0, "import", "-").stdout
	require.Contains(t, file, "rack=1.10")
	require.Equal(t, s.ok("import").stdout, file)
}

func TestImportEksctl(t *testing.T) {
	s := newServer(t, "other")
	s.addNode("a", map[string]string{"alpha.eksctl.io/nodegroup-name": "batch"})
	s.importAndApply(`{"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig",
		"nodeGroups": [{"name": "batch", "labels": {"tier": "batch"}, "taints": {"batch": "true:NoSchedule"}}]}`,
		"Node a\n  + label tier=batch\n  + taint batch=true:NoSchedule\n")
	require.Empty(t, s.api.labels("other"))
}

// The addresses are templates, so the hosts get no transport and only the API is used.
func TestImportKubespray(t *testing.T) {
	s := newServer(t, "node1", "node2")
	s.importAndApply(`kube_node:
  vars: {ansible_host: "{{ ip }}", node_labels: {tier: web}}
  hosts:
    node1:
    Node2: {node_labels: {spot: true}, node_taints: ["spot=:NoSchedule"]}
`, "+ label tier=web")
	require.Equal(t, map[string]string{"group.nodectl/kube_node": "true", "spot": "True"}, s.api.labels("node2"))
	require.Contains(t, s.api.taints("node2"), "spot:NoSchedule")
}
