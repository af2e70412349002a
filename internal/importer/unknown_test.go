package importer

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

func TestRefusalsSayWhatToDo(t *testing.T) {
	const convert = "ansible-inventory -i f --list | nodectl import -"
	for input, want := range map[string]string{
		"[workers]\nnode1 ansible_host=192.0.2.11 ansible_password=hunter2\n": convert,
		"# hosts\r\n[all:vars]\r\nansible_password=hunter2\r\n":               convert,
		"node1 ansible_password=hunter2\n":                                    convert,
		"all: {hosts: {'node[1:3]': }}":                                       convert,
		"all: {hosts: {a: , a: }}":                                            convert,
		"plugin: amazon.aws.aws_ec2\nsecret_key: hunter2":                     convert,
		"$ANSIBLE_VAULT;1.1;AES256\n6162":                                     "Ansible Vault",
		"all:\n  hosts:\n{% for h in x %}\n":                                  "is a template",
		"- hosts: all\n  tasks: []":                                           "playbook",
		"NAME   STATUS   ROLES\na   Ready   <none>":                           "kubectl get nodes -o yaml",
		"Name:    a\nRoles:   <none>\nLabels:  a=b\n   c=d":                   "kubectl get nodes -o yaml",

		"apiVersion: k0sctl.k0sproject.io/v1beta1\nkind: Cluster\nspec: {hosts: []}": "nodectl plan -c f",
		`{"apiVersion": "k0sctl.k0sproject.io/v1beta1", "kind": "Cluster"}`:          "nodectl plan -c f",
		"spec:\n  hosts:\n    - hostname: a":                                         "nodectl plan -c f",

		"apiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig": `kind "ClusterConfig"`,
		"apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster":          `kind "Cluster"`,
		"apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig":        "has no nodeGroups",
		"services: {web: {image: nginx}}":                            "f: left out a document",
		`{"items": 3}`:                                               "items has the wrong type",
		"kind: Node\nmetadata: hunter2":                              "line 2: this value has the wrong type",
		"kind: Node\nmetadata: {name: a b}":                          "can't be a Node's name",

		"{\"kind\": \"Node\", \"metadata\": {\"name\": \"a\"}} {\"kind\": \"Node\", \"metadata\": {\"name\": \"a\", \"labels\": {\"k\": \"v\"}}}": "described twice",

		"kind: Node\nmetadata: {name: a}\n---\nnodegroupName: b":                     "one kind of input at a time",
		"all: {hosts: {a: }}\n---\nall: {hosts: {b: }}":                              "one inventory at a time",
		"all: {hosts: {a: {ansible_password: *hunter2}}}":                            "starts with *",
		"all: {hosts: {a ansible_password=hunter2: }}":                               `host "a"`,
		"all: {hosts: {a: ansible_password=hunter2}}":                                `host "a"`,
		"a: {children: {b: {children: {a: {hosts: {h: }}}}}}":                        "contains itself",
		"a: {hosts: {h: {ansible_port: 1}}}\nb: {hosts: {h: {ansible_port: 2}}}":     "ansible_port is set twice",
		`{"_meta": {"hostvars": {}}, "all": {"children": ["ungrouped"]}}`:            "the inventory has no hosts",
		"all: {hosts: {a: }, children: {kube_node: {hosts: {}}, kube-master: null}}": "no host",
	} {
		_, err := FromFiles(config.Source{Name: "f", Data: []byte(input)})
		require.ErrorContains(t, err, want, input)
		require.NotRegexp(t, "hunter|unmarshal", err.Error())
	}
}
