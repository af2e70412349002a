package cmd

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASafetyVariableIsHonouredOrRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	// With no cluster.yaml here, a command that accepts the variable gets as far as looking for the file.
	const accepted = "cluster.yaml"
	for _, c := range []struct{ command, variable, value, want string }{
		{"watch", "NODECTL_DRY_RUN", "true", "NODECTL_DRY_RUN is set, but watch has no --dry-run"},
		{"watch", "NODECTL_DRY_RUN", "yes", "NODECTL_DRY_RUN is set"},
		{"reset", "NODECTL_API_ONLY", "1", "NODECTL_API_ONLY is set, but reset has no --api-only"},
		{"reset", "NODECTL_IN_CLUSTER", "true", "NODECTL_IN_CLUSTER is set"},
		{"apply", "NODECTL_IN_CLUSTER", "true", "NODECTL_IN_CLUSTER is set"},
		{"apply", "NODECTL_LEASE", "a/b", "NODECTL_LEASE is set"},
		{"watch", "NODECTL_DRY_RUN", "false", accepted},
		{"watch", "NODECTL_DRY_RUN", "", accepted},
		{"watch", "NODECTL_API_ONLY", "true", accepted},
		{"watch", "NODECTL_OUTPUT", "json", accepted},
		{"apply", "NODECTL_DRY_RUN", "true", accepted},
		{"reset", "NODECTL_LIMIT", "a", accepted},
		{"plan", "NODECTL_DRY_RUN", "true", accepted},
		{"status", "NODECTL_MAX_CHANGES", "0", accepted},
	} {
		t.Run(c.command+" with "+c.variable+"="+c.value, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			code, _, stderr := run(t, "", c.command)
			require.Equal(t, 1, code)
			require.Contains(t, stderr, c.want)
		})
	}
}

func TestKubeconfigOutIsCheckedBeforeTheRun(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "cluster.yaml")
	require.NoError(t, os.WriteFile(file, []byte(twoHosts), 0o600))
	for out, want := range map[string]string{file: "is not a kubeconfig", dir: "is a directory", filepath.Join(dir, "absent", "config"): "absent"} {
		code, _, stderr := run(t, "", "apply", "-c", file, "--kubeconfig", filepath.Join(dir, "unread"), "--kubeconfig-out", out)
		require.Equal(t, 1, code)
		require.Regexp(t, "--kubeconfig-out: .*"+want, stderr)
	}
}
