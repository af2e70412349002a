package importer

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodectl/nodectl/config"
)

func TestFromNodes(t *testing.T) {
	site, gpu, rack := labelKey("site"), labelKey("node-role.kubernetes.io/gpu"), labelKey("rack")
	result := FromNodes([]Node{
		{"c", values{site: "a", gpu: "", labelKey("kubernetes.io/hostname"): "c", {Kind: config.Annotation, Name: "cost"}: "$5, or so"}},
		{"b", values{site: "a", gpu: "", {Kind: config.Taint, Name: "node.kubernetes.io/not-ready", Effect: "NoSchedule"}: ""}},
		{"a", values{site: "a", rack: "1", labelKey(eksLabel): "web", labelKey("group.nodectl/x"): "true"}},
	})
	require.Equal(t, Result{YAML: []byte(header + `
    - name: all
      nodes:
        - "*"
      labels:
        apply:
          - site=a
    - name: gpu
      nodes:
        - b
        - c
      labels:
        apply:
          - node-role.kubernetes.io/gpu=
    - name: web
      selector: eks.amazonaws.com/nodegroup=web
      labels:
        apply:
          - rack=1
  hosts:
    - hostname: c
      annotations:
        apply:
          - "cost=$$5, or so"
`)}, result)
}

func drawNodes(t *rapid.T) []Node {
	names := rapid.SampledFrom([]string{
		"a", "key", "apply", "null", "1", "Tier", "example.com/a", "other.example/a", "node-role.kubernetes.io/worker",
		"kubernetes.io/os", "node.kubernetes.io/unreachable", "nodectl/x", eksLabel, kopsLabel,
	})
	labelValue := rapid.SampledFrom([]string{"", "v", "no", "1.10", "in", "NoSchedule"})
	anyValue := rapid.OneOf(labelValue, rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune(" \t\r\n$={},:#'\"“\\a"))))
	var nodes []Node
	for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "a.b", "10", "1e3", "null", "no", "node-1", "0x1"}), rapid.ID).Draw(t, "names") {
		node := Node{name, values{}}
		for range rapid.IntRange(0, 8).Draw(t, "keys") {
			key, value := config.Key{Kind: config.Kind(rapid.Uint8Max(2).Draw(t, "kind")), Name: names.Draw(t, "key")}, labelValue
			switch key.Kind {
			case config.Taint:
				key.Effect = rapid.SampledFrom([]string{"NoSchedule", "NoExecute"}).Draw(t, "effect")
			case config.Annotation:
				value = anyValue
			}
			node.Values[key] = value.Draw(t, "value")
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func TestFirstPlanIsEmpty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := drawNodes(t)
		result := FromNodes(nodes)
		c := load(t, result.YAML)
		reached := map[*config.Group]bool{}
		for _, node := range nodes {
			labels, want := map[string]string{}, values{}
			for key, value := range node.Values {
				if key.Kind == config.Label {
					labels[key.Name] = value
				}
				if !config.SystemKey(key) {
					want[key] = value
				}
			}
			var host *config.Host
			if i := slices.IndexFunc(c.Hosts, func(h *config.Host) bool { return h.Hostname == node.Name }); i >= 0 {
				host = c.Hosts[i]
			}
			var matched []*config.Group
			for _, g := range c.Groups {
				if g.Matches(node.Name, labels) {
					matched, reached[g] = append(matched, g), true
				}
			}
			require.True(t, host != nil || matched != nil, "%s is not covered", node.Name)

			rules, err := c.RulesFor(host, matched)
			require.NoError(t, err)
			require.Empty(t, slices.Concat(rules.Install, rules.Delete))
			got := values{}
			for _, e := range rules.Apply {
				got[e.Key] = e.Value
			}
			require.Equal(t, want, got)
		}
		require.Len(t, reached, len(c.Groups), "a group matches no Node")

		slices.Reverse(nodes)
		require.Equal(t, result, FromNodes(nodes))
	})
}

func BenchmarkFromNodes(b *testing.B) {
	nodes := make([]Node, 5000)
	for i := range nodes {
		nodes[i] = Node{fmt.Sprint("node-", i), values{}}
		for _, every := range []int{1, 3, 40, 500, 5000} {
			nodes[i].Values[labelKey(fmt.Sprint("example.com/k", every))] = fmt.Sprint(i % every)
		}
	}
	for b.Loop() {
		FromNodes(nodes)
	}
}
