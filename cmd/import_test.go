package cmd

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestImportNamesVariableFilesThatItDidNotRead(t *testing.T) {
	const inventory = "kube_node: {hosts: {a: {ansible_user: ops}}}"
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS("prod", fstest.MapFS{
		"hosts.yaml":               {Data: []byte(inventory)},
		"group_vars/kube_node.yml": {Data: []byte("node_labels: {tier: web}")},
		"host_vars/a":              {Data: []byte("ansible_port: 2222")},
	}))
	for _, c := range []struct {
		args             []string
		imported, stderr string
	}{
		{[]string{"prod/hosts.yaml"}, "user: ops", `left out \["group_vars/kube_node.yml"\s+"host_vars/a"\]`},
		{[]string{"prod"}, "tier=web", `left out \["host_vars/a"\]`},
		{[]string{"prod", "prod/host_vars/a"}, "port: 2222", `^$`},
		{[]string{"-"}, "user: ops", "if the inventory has group_vars"},
	} {
		code, stdout, stderr := run(t, inventory, append([]string{"import"}, c.args...)...)
		require.Zero(t, code, stderr)
		require.Contains(t, stdout, c.imported, c.args)
		require.Regexp(t, c.stderr, stderr, c.args)
	}
}
