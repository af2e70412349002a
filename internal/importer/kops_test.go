package importer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func kopsCluster(spec string) string {
	return "kind: Cluster\nmetadata: {name: prod}\nspec: {" + spec + "}\n"
}

func instanceGroup(name, spec string) string {
	return fmt.Sprintf("---\nkind: InstanceGroup\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

// applied returns the keys that each group of the result applies.
func applied(t *testing.T, result Result) map[string][]string {
	keys := map[string][]string{}
	for _, g := range load(t, result.YAML).Groups {
		keys[g.Name] = nil
		for _, entry := range g.Rules.Apply {
			keys[g.Name] = append(keys[g.Name], entry.With(entry.Value))
		}
	}
	return keys
}

func warnings(result Result) string { return strings.Join(result.Warnings, "\n") }

func TestKopsGroupsWithOneLabelValueGetOnlyTheirOwnNodes(t *testing.T) {
	nodeLabels := map[string]map[string]string{
		"blue":       {kopsLabel: "blue", "app": "shop"},
		"copy":       {kopsLabel: "blue", "app": "mail"},
		"superset":   {kopsLabel: "blue", "app": "shop", "disk": "ssd"},
		"other-name": {kopsLabel: "green"},
	}
	var input string
	for name, labels := range nodeLabels {
		var entries string
		for key, value := range labels {
			entries += key + ": " + value + ", "
		}
		input += instanceGroup(name, "nodeLabels: {"+entries+"}")
	}
	result := imported(t, input)
	groups := load(t, result.YAML).Groups
	require.Len(t, groups, len(nodeLabels))
	for _, g := range groups {
		for name, labels := range nodeLabels {
			require.Equal(t, g.Name == name, g.Matches("i-0abc", labels), "group %s and a Node of %s", g.Name, name)
		}
	}
	require.Equal(t, []string{kopsLabel + "=green"}, applied(t, result)["other-name"])
	require.Contains(t, warnings(result), `"other-name" declares `+kopsLabel+` as "green"`)
}

func TestKopsGroupsThatNoLabelTellsApart(t *testing.T) {
	const labels = "nodeLabels: {" + kopsLabel + ": a}"
	node := map[string]string{kopsLabel: "a"}
	for _, g := range load(t, imported(t, instanceGroup("a", labels)+instanceGroup("b", labels)).YAML).Groups {
		require.True(t, g.Matches("i-0abc", node), "the groups declare the same keys, so either may take the Node")
	}
	result := imported(t, instanceGroup("a", labels)+instanceGroup("b", labels+`, taints: ["b:NoSchedule"]`))
	for _, g := range load(t, result.YAML).Groups {
		require.False(t, g.Matches("i-0abc", node))
		require.True(t, g.Matches(g.Name+"-x1", node))
	}
	require.Contains(t, warnings(result), `"b" gets no selector`)
}

func TestKopsControlPlaneHasItsOwnKubeletBlock(t *testing.T) {
	for field, role := range map[string]string{"masterKubelet": "Master", "controlPlaneKubelet": "ControlPlane"} {
		cluster := kopsCluster(`kubelet: {nodeLabels: {side: work}, taints: ["w:NoSchedule"]}, ` + field + `: {nodeLabels: {lead: "1"}, taints: ["c:NoSchedule"]}`)
		require.Equal(t, map[string][]string{
			"c": {kopsLabel + "=c", "lead=1", "c:NoSchedule"},
			"w": {kopsLabel + "=w", "side=work", "w:NoSchedule"},
		}, applied(t, imported(t, cluster+instanceGroup("c", "role: "+role)+instanceGroup("w", "role: Node"))))
	}
}

func TestKopsGroupWithoutItsLabelIsNamed(t *testing.T) {
	groups := instanceGroup("bare", "role: Node") + instanceGroup("labelled", "nodeLabels: {"+kopsLabel+": labelled}")
	for _, cluster := range []string{kopsCluster("cloudProvider: aws"), kopsCluster("cloudProvider: {aws: {}}"), ""} {
		got := warnings(imported(t, cluster+groups))
		require.Regexp(t, `"bare".*AWS.*no Node`, got)
		require.NotContains(t, got, "labelled")
	}
	require.NotContains(t, warnings(imported(t, kopsCluster("cloudProvider: openstack")+groups)), "bare")
}
