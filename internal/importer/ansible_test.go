package importer

import (
	"maps"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

func TestKubespray(t *testing.T) {
	for _, name := range []string{"kubespray.yaml", "ansible-list.json"} {
		result := imported(t, sample(t, name))
		require.Equal(t, header+`
    - name: gpu
      labels:
        apply:
          - accelerator=a100
      taints:
        apply:
          - dedicated=gpu:NoSchedule
    - name: kube_control_plane
    - name: kube_node
  hosts:
    - hostname: gpu1
      role: worker
      groups: [gpu, kube_node]
      ssh:
        address: "192.0.2.11"
        user: ops
        port: 2222
      labels:
        apply:
          - spot=True
    - hostname: cp1
      role: controller
      groups: [kube_control_plane]
      ssh:
        address: "192.0.2.10"
        user: ops
    - hostname: gpu2
      role: worker
      groups: [gpu, kube_node]
      ssh:
        address: "192.0.2.12"
        user: ops
        keyPath: "~/.ssh/gpu"
`, string(result.YAML), name)
		require.Contains(t, warnings(result), `"etcd1": left out, because`)
		require.False(t, load(t, result.YAML).Provisions())
	}
}

func TestPlainInventoryDoesNotGuessNodeNames(t *testing.T) {
	result := imported(t, "kind: {hosts: {web_1: {ansible_host: 192.0.2.1}, 'b.example.com:2222': }, vars: {ansible_user: ops}}")
	require.Equal(t, Result{YAML: []byte(header + `
    - name: kind
  hosts:
    - groups: [kind]
      ssh:
        address: b.example.com
        user: ops
        port: 2222
    # web_1
    - groups: [kind]
      ssh:
        address: "192.0.2.1"
        user: ops
`), Inventory: &config.Source{Name: "f"}}, result)
}

func TestKubesprayBastionAndOldGroupNames(t *testing.T) {
	c := load(t, imported(t, `
all: {hosts: {bastion: {ansible_host: 192.0.2.1, ansible_user: jump}, a: {ansible_ssh_host: 192.0.2.2, kube_override_hostname: a.example.com}}}
kube-master: {hosts: {a: }}
kube-node: {hosts: {a: }}`).YAML)
	require.Len(t, c.Hosts, 1)
	require.Equal(t, "a.example.com", c.Hosts[0].Hostname)
	require.Equal(t, config.ControllerWorker, c.Hosts[0].Role)
	require.Equal(t, &config.SSH{Address: "192.0.2.2", Bastion: &config.SSH{Address: "192.0.2.1", User: "jump"}}, c.Hosts[0].SSH)
}

func importedFiles(files map[string]string) (Result, error) {
	var sources []config.Source
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sources = append(sources, config.Source{Name: name, Dir: path.Dir("/" + name), Data: []byte(files[name])})
	}
	return FromFiles(sources...)
}

func TestVariablePrecedence(t *testing.T) {
	const win, lose = "{ansible_user: win}", "{ansible_user: lose}"
	for name, files := range map[string]map[string]string{
		"a group over all":      {"hosts": "all: {vars: " + lose + "}\na: {hosts: {h: }, vars: " + win + "}"},
		"a child over a parent": {"hosts": "z: {vars: " + lose + ", children: {a: {hosts: {h: }, vars: " + win + "}}}"},
		"the later name":        {"hosts": "b: {hosts: {h: }, vars: " + win + "}\na: {hosts: {h: }, vars: " + lose + "}"},
		"the higher priority":   {"hosts": "b: {hosts: {h: }, vars: " + lose + "}\na: {hosts: {h: }, vars: {ansible_user: win, ansible_group_priority: 2}}"},
		"the older spelling":    {"hosts": "a: {hosts: {h: " + lose + "}, vars: {ansible_ssh_user: win}}"},
		"a merge key":           {"hosts": "a: {vars: &v " + lose + ", hosts: {h: {<<: *v, ansible_user: win}}}"},
		"a file over a group":   {"hosts": "a: {hosts: {h: }, vars: " + lose + "}", "group_vars/all.yml": win},
		"a host over a file":    {"hosts": "a: {hosts: {h: " + win + "}}", "group_vars/a.yml": lose},
		"a file over a host":    {"hosts": "a: {hosts: {h: " + lose + "}}", "host_vars/h": win},
		"the later file":        {"hosts": "a: {hosts: {h: }}", "group_vars/a/1.yml": lose, "group_vars/a/2.yml": win},
		"a directory":           {"hosts": "a: {hosts: {h: }}", "group_vars/a.yml": lose, "group_vars/a/x.yml": win},
		"not a backup":          {"hosts": "a: {hosts: {h: }}", "group_vars/a/x.yml": win, "group_vars/a/x.yml.bak": lose},
		"not another's file":    {"hosts": "a: {hosts: {h: }, vars: " + win + "}", "other/group_vars/a.yml": lose},
		"Kubespray's own group": {"hosts": "kube-node: {hosts: {h: }}", "group_vars/all.yml": lose, "group_vars/k8s_cluster/x.yml": win},
	} {
		result, err := importedFiles(files)
		require.NoError(t, err, name)
		require.Equal(t, "win", load(t, result.YAML).Hosts[0].SSH.User, name)
	}
}

func TestVariableFilesThatCannotBeUsed(t *testing.T) {
	result, err := importedFiles(map[string]string{"hosts": "a: {hosts: {h: }}", "group_vars/a.yml": "$ANSIBLE_VAULT;1.1;AES256\n61", "x/host_vars/h": "a: b"})
	require.NoError(t, err)
	require.Contains(t, warnings(result), "group_vars/a.yml: left out, because it is encrypted")
	require.Contains(t, warnings(result), `"x/host_vars/h": left out, because`)

	_, err = importedFiles(map[string]string{"group_vars/a.yml": "a: b"})
	require.ErrorContains(t, err, "without their inventory")
}

func TestInventoryNamesWhatItLeavesOut(t *testing.T) {
	for _, c := range []struct {
		vars, warning string
		reachable     bool
	}{
		{"ansible_password: hunter2", "ansible_password", true},
		{"ansible_become_pass: hunter2", "ansible_become_pass", true},
		{"ansible_ssh_common_args: -o ProxyCommand='sshpass -p hunter2'", "ansible_ssh_common_args", true},
		{"ansible_user: !vault hunter2", "ansible_user, which is encrypted", true},
		{"ansible_user: {__ansible_vault: hunter2}", "ansible_user, which is encrypted", true},
		{"ansible_user: '{{ hunter2 }}'", "ansible_user, which is a Jinja template", true},
		{"ansible_private_key_file: \"-----BEGIN\\nhunter2\"", "ansible_private_key_file, which is not valid", true},
		{"node_labels: '{{ hunter2 }}'", "node_labels, which is a Jinja template", true},
		{"node_labels: {k: '{{ hunter2 }}'}", `node_labels "k", which is a Jinja template`, true},
		{"node_labels: {'{{ k }}': v}", "left out a label", true},
		{"node_labels: {k: !vault hunter2}", `node_labels "k", which is encrypted`, true},
		{"node_labels: {k: 1.10}", "put it in quotes", true},
		{"node_labels: {k: }", `node_labels "k", which has no value`, true},
		{"node_labels: [k=v]", "node_labels, which is not a map", true},
		{"node_taints: k:NoSchedule", "node_taints, which is not a list", true},
		{"node_taints: [k]", "has no effect", true},
		{"node_taints: ['node.cilium.io/agent-not-ready:NoExecute']", "start-up taint", true},
		{"other_password: hunter2", "logs in as root", true},
		{"ansible_host: '{{ hunter2 }}'", "ansible_host, which is a Jinja template", false},
		{"ansible_host: 'u:hunter2@x'", "ansible_host, which is not valid", false},
		{"ansible_port: 70000", "ansible_port, which is not valid", false},
		{"ansible_connection: winrm", "ansible_connection", false},
		{"ansible_host: a", `address of "a"`, false},
	} {
		result := imported(t, "all: {hosts: {a: {ansible_user: ops}, h: {"+c.vars+"}}}")
		require.Contains(t, warnings(result), c.warning)
		require.NotContains(t, warnings(result)+string(result.YAML), "hunter2")
		require.NotContains(t, string(result.YAML), "apply:", c.vars)
		require.Equal(t, c.reachable, load(t, result.YAML).Hosts[1].Reachable(), c.vars)
	}
	require.Contains(t, warnings(imported(t, "all: {hosts: {a: }, workers: {hosts: {b: }}}")), `left out "workers"`)
}
