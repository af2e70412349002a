package importer

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

func terraformPlan(resourceType, planned, unknown string) string {
	return fmt.Sprintf(`{"format_version": "1.2",
		"planned_values": {"root_module": {"child_modules": [{"resources": [{"address": "module.m.r", "type": %q, "values": {%s}}]}]}},
		"resource_changes": [{"address": "other", "change": {"after_unknown": {"labels": true}}}, {"address": "module.m.r", "change": {"after_unknown": {%s}}}]}`,
		resourceType, planned, unknown)
}

func TestStartUpTaintsAreLeftOut(t *testing.T) {
	for _, name := range []string{
		"node.cilium.io/agent-not-ready", "efs.csi.aws.com/agent-not-ready", "cni.istio.io/not-ready", "karpenter.sh/unregistered",
		"node.cloudprovider.kubernetes.io/uninitialized", "startup-taint.cluster-autoscaler.kubernetes.io/gpu",
		"ignore-taint.cluster-autoscaler.kubernetes.io/cilium", "readiness.k8s.io/network", "example.com/driver-not-ready",
	} {
		eks := fmt.Sprintf(`[{"key": %q, "effect": "NO_EXECUTE"}, {"key": "kept", "effect": "NO_EXECUTE"}]`, name)
		kops := fmt.Sprintf(`["%s:NoExecute", "kept:NoExecute"]`, name)
		live := values{{Kind: config.Taint, Name: name, Effect: "NoExecute"}: "", {Kind: config.Taint, Name: "kept", Effect: "NoExecute"}: ""}
		for source, result := range map[string]Result{
			"EKS":            imported(t, `{"nodegroupName": "a", "taints": `+eks+`}`),
			"kops":           imported(t, instanceGroup("a", "taints: "+kops)),
			"kops kubelet":   imported(t, kopsCluster("kubelet: {taints: "+kops+"}")+instanceGroup("a", "")),
			"Terraform EKS":  imported(t, terraformPlan("aws_eks_node_group", `"node_group_name": "a", "taint": `+eks, "")),
			"Terraform kops": imported(t, terraformPlan("kops_instance_group", `"name": "a", "taints": `+kops, "")),
			"live Nodes":     FromNodes([]Node{{"a", live}, {"b", live}}),
		} {
			require.NotContains(t, string(result.YAML), name, source)
			require.Contains(t, string(result.YAML), "kept:NoExecute", source)
			require.Contains(t, warnings(result), "start-up taint "+name, source)
		}
	}
}

func TestWhatAPlanDoesNotKnowIsNamed(t *testing.T) {
	const eks, kops = "aws_eks_node_group", "kops_instance_group"
	for _, c := range []struct {
		resourceType, planned, unknown, warning string
		want                                    []string
	}{
		{eks, `"labels": {"a": "1"}`, `"labels": {"a": false, "rev": true}, "arn": true`, "labels.rev", []string{"a=1"}},
		{eks, `"labels": {"a": "1", "rev": null}`, `"labels": {"rev": true}`, "labels.rev", []string{"a=1"}},
		{eks, `"labels": null`, `"labels": true`, "labels", nil},
		{eks, `"taint": [{"key": "a", "effect": "NO_SCHEDULE"}, {"key": "b", "effect": "NO_SCHEDULE"}]`, `"taint": [{}, {"value": true}]`, "taint.1.value", []string{"a:NoSchedule"}},
		{kops, `"node_labels": {"a": "1"}`, `"node_labels": {"rev": true}`, "node_labels.rev", []string{"a=1", kopsLabel + "=g"}},
		{kops, `"taints": [null, "a:NoSchedule"]`, `"taints": [true, false]`, "taints.0", []string{kopsLabel + "=g", "a:NoSchedule"}},
		{kops, `"kubelet": [{}]`, `"kubelet": [{"node_labels": true, "max_pods": true}]`, "kubelet.0.node_labels", []string{kopsLabel + "=g"}},
	} {
		result := imported(t, terraformPlan(c.resourceType, `"name": "g", "node_group_name": "g", `+c.planned, c.unknown))
		require.Contains(t, warnings(result), `"module.m.r": left out ["`+c.warning+`"]`)
		require.Equal(t, c.want, applied(t, result)["g"], c.unknown)
	}
	require.Empty(t, imported(t, terraformPlan(eks, `"node_group_name": "g"`, `"arn": true, "labels": {}`)).Warnings)
}
