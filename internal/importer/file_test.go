package importer

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
)

const header = config.SchemaComment + "\n" + ownComment + "apiVersion: nodectl/v1\nkind: Cluster\nspec:\n  groups:"

func load(t require.TestingT, data []byte) *config.Cluster {
	require.True(t, strings.HasPrefix(string(data), "# yaml-language-server: $schema=nodectl.schema.json\n"))
	c, err := loader.Load([]config.Source{{Name: "imported", Data: data}}, config.Environ{"HOME": "/home/ops"})
	require.NoError(t, err, string(data))
	return c
}

func sample(t require.TestingT, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(data)
}

func imported(t *testing.T, input string) Result {
	result, err := FromFiles(config.Source{Name: "f", Data: []byte(input)})
	require.NoError(t, err)
	require.Empty(t, load(t, result.YAML).Warnings)
	return result
}

func TestKops(t *testing.T) {
	result := imported(t, sample(t, "kops.yaml"))
	require.Equal(t, header+`
    - name: nodes
      selector: kops.k8s.io/instancegroup=nodes
      nodes:
        - "nodes-*"
        - "!nodes-big-*"
      labels:
        apply:
          - kops.k8s.io/instancegroup=nodes
          - release=1.10
          - tier=group
      taints:
        apply:
          - site=a:PreferNoSchedule
    - name: nodes-big
      selector: kops.k8s.io/instancegroup=nodes-big
      nodes:
        - "nodes-big-*"
      allowEmpty: true
      labels:
        apply:
          - kops.k8s.io/instancegroup=nodes-big
          - nodetype=highmem
          - tier=cluster
      taints:
        apply:
          - a:NoExecute
          - highmem:NoSchedule
          - site=a:PreferNoSchedule
`, string(result.YAML))
	require.Len(t, result.Warnings, 4)
	require.Contains(t, result.Warnings[0], "bastion")
	require.Contains(t, result.Warnings[1], "kubelet owns kubernetes.io/os")
	require.Contains(t, result.Warnings[2], `["nodes" "nodes-big"] don't list kops.k8s.io/instancegroup`)

	groups := load(t, result.YAML).Groups
	require.True(t, groups[0].Matches("nodes-x1y2z3", nil))
	require.False(t, groups[0].Matches("nodes-big-x1y2z3", nil))
	require.True(t, groups[1].Matches("nodes-big-x1y2z3", nil))
	require.True(t, groups[1].Matches("i-0abc", map[string]string{kopsLabel: "nodes-big"}))
}

func TestEKS(t *testing.T) {
	require.Equal(t, Result{YAML: []byte(header + `
    - name: GPU_pool
      selector: eks.amazonaws.com/nodegroup=GPU_pool
      allowEmpty: true
      labels:
        apply:
          - example.com/accelerator=a100
      taints:
        apply:
          - dedicated=gpu:NoSchedule
          - spot:PreferNoSchedule
    - name: web
      selector: eks.amazonaws.com/nodegroup=web
      labels:
        apply:
          - public=true
`)}, imported(t, sample(t, "eks.json")))
}

func TestTerraform(t *testing.T) {
	state := sample(t, "terraform.json")
	result := imported(t, state)
	require.Equal(t, header+`
    - name: batch
      selector: eks.amazonaws.com/nodegroup=batch
      allowEmpty: true
      taints:
        apply:
          - batch:NoExecute
    - name: infra
      selector: kops.k8s.io/instancegroup=infra
      nodes:
        - "infra-*"
      labels:
        apply:
          - kops.k8s.io/instancegroup=infra
          - pool=infra
`, string(result.YAML))
	require.Contains(t, result.Warnings[0], "aws_eks_node_group.next")
	require.Equal(t, result, imported(t, strings.Replace(state, `"values"`, `"planned_values"`, 1)))
}

func TestOtherWrappings(t *testing.T) {
	const kops = `{"kind": "InstanceGroup", "metadata": {"name": "a"}, "spec": {"nodeLabels": {"k": "v"}}}`
	const eks = `{"nodegroupName": "a", "labels": {"k": "v"}}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(eks)
	require.NoError(t, err)
	for plain, others := range map[string][]string{
		kops: {"[" + kops + ", null]", "kind: List\nitems: [" + kops + "]", "- " + kops, "---\n---\n" + kops + "\n---\nkind: SSHCredential\n"},
		eks:  {"nodegroup: " + eks, `[{"nodegroup": ` + eks + "}]", "\ufeff" + eks, utf16, eks + eks},
	} {
		for _, other := range others {
			require.Equal(t, imported(t, plain), imported(t, other), other)
		}
	}
}

func TestUnknownDocumentIsNamed(t *testing.T) {
	result := imported(t, strings.Replace(sample(t, "kops.yaml"), "InstanceGroup", "instancegroup", 1))
	require.Contains(t, result.Warnings[0], `kind "instancegroup"`)
}

func TestBadInput(t *testing.T) {
	for input, want := range map[string]string{
		"":                          "found no node group",
		"just words":                "found no node group",
		`{"format_version": "1.0"}`: "found no node group",
		"{\n\"a\": 1,\n}":           "JSON document 1: line 3",
		`{"nodegroup": {`:           "unexpected EOF",
		"a: [":                      "YAML document 1",
		"&a\nitems: [*a]":           "inside the value that it refers to",
		"items: [{items: [{}]}]":    "list inside a list",
		`{"terraform_version": "1.9.0", "resources": []}`:                       "terraform show -json",
		`{"nodegroupName": "a"} {"nodegroupName": "a", "labels": {"k": "v"}}`:   "described twice",
		`{"nodegroupName": "a b"}`:                                              `left out group "a b"`,
		"kind: InstanceGroup\nmetadata: {name: a}\nspec: {minSize: \"\\e[2J\"}": "line 3",
	} {
		_, err := FromFiles(config.Source{Name: "f", Data: []byte(input)})
		require.ErrorContains(t, err, want, input)
		require.NotContains(t, err.Error(), "\x1b")
	}
}

func TestInputPastALimit(t *testing.T) {
	keys := func(n int) (text string) {
		for i := range n {
			text += fmt.Sprintf("k%d: v, ", i)
		}
		return "{" + text + "}"
	}
	for want, input := range map[string]string{
		"f:1:1: aliases add more":        "x: &a " + keys(1000) + "\nitems: [" + strings.Repeat("*a, ", 1000) + "]",
		"f:1:103: values are nested":     "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200),
		"line 2: this map has more than": "kind: InstanceGroup\nspec: {nodeLabels: " + keys(maxKeys+1) + "}",
	} {
		_, err := FromFiles(config.Source{Name: "f", Data: []byte(input)})
		require.ErrorContains(t, err, want)
	}
}

func FuzzFromFiles(f *testing.F) {
	for _, name := range []string{"kops.yaml", "eks.json", "terraform.json", "eksctl.yaml", "nodes.yaml", "kubespray.yaml", "ansible-list.json"} {
		f.Add([]byte(sample(f, name)))
	}
	f.Add([]byte(`{"nodegroupName": "in", "labels": {"a": "$b", "c,d": ""}, "taints": [{"key": "k"}]}`))
	f.Add([]byte(`{"nodegroupName": "a", "labels": {"eks.amazonaws.com/nodegroup": "b"}}`))
	f.Add([]byte(instanceGroup("a", "nodeLabels: {in: in}") + instanceGroup("b", "nodeLabels: {"+kopsLabel+": a}")))
	f.Add([]byte(terraformPlan("aws_eks_node_group", `"node_group_name": "a", "taint": [{"key": "k"}]`, `"taint": [{"effect": true}]`)))
	f.Add([]byte("a: {hosts: {b: {ansible_connection: local}, localhost: , 'c:22': {ansible_user: $u}, C: }, children: {d: }}"))
	f.Add([]byte("kube-node: {hosts: {a: {kube_override_hostname: b}, b: , bastion: {ansible_host: '::1'}}}"))
	f.Add([]byte("kind: Node\nmetadata: {name: a, labels: {k: v, " + eksLabel + ": 'a b'}}"))
	f.Add([]byte("[a]\nb ansible_host=c"))
	f.Fuzz(func(t *testing.T, data []byte) {
		varsFile := config.Source{Name: "all.yml", Dir: "/group_vars", Data: data}
		for _, sources := range [][]config.Source{{{Data: data}}, {{Dir: "/", Data: []byte("all: {hosts: {a: , b: }}")}, varsFile}} {
			if result, err := FromFiles(sources...); err == nil {
				c := load(t, result.YAML)
				require.NotZero(t, len(c.Groups)+len(c.Hosts))
			}
		}
	})
}
