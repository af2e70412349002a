package host

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// installWith runs the packages function with a script in place of apt-get. It returns the output and apt-get's verbs.
func installWith(t *testing.T, aptGet string) (output, verbs string, err error) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "apt-get"), []byte("#!/bin/sh\necho $1 >>verbs\n"+aptGet), 0o700))
	shell := exec.CommandContext(t.Context(), "sh", "-euc", script("lib")+"packages tar")
	shell.Dir, shell.Env = dir, []string{"PATH=" + dir + ":/usr/bin:/bin"}
	out, err := shell.CombinedOutput()
	called, readErr := os.ReadFile(filepath.Join(dir, "verbs"))
	require.NoError(t, readErr)
	return string(out), string(called), err
}

func TestPackagesWaitForAptLock(t *testing.T) {
	t.Parallel()
	output, verbs, err := installWith(t, `[ -e $1 ] || { touch $1; echo 'E: Could not get lock /var/lib/apt/lists/lock. It is held by process 7 (apt-get)' >&2; exit 100; }`)
	require.NoError(t, err, output)
	require.Equal(t, "update\nupdate\ninstall\ninstall\n", verbs)
}

func TestPackagesFailAtOnceForOtherErrors(t *testing.T) {
	t.Parallel()
	output, verbs, err := installWith(t, `[ $1 = update ] || { echo 'E: Unable to locate package tar' >&2; exit 100; }`)
	require.Error(t, err)
	require.Equal(t, "apt-get failed: E: Unable to locate package tar\n", output)
	require.Equal(t, "update\ninstall\n", verbs)
}

func TestOfferedAsksAptWithoutItsOwnLists(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("apt-get"); err != nil {
		t.Skip("this machine has no apt")
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"Packages":     "Package: offered\nVersion: 1:2.1.4-1\nArchitecture: all\nDepends: missing\nFilename: ./a.deb\nSize: 1\n",
		"sources.list": "deb [trusted=yes] file:" + dir + " ./\n",
		"status":       "",
		"apt.conf":     `Dir::Etc "` + dir + `"; Dir::State "` + dir + `"; Dir::State::status "` + dir + `/status"; APT::Update::Post-Invoke {"touch ` + dir + `/hook"};`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	shell := exec.CommandContext(t.Context(), "sh", "-euc", script("offered"), "sh", "missing", "offered", "unknown")
	shell.Env = []string{"PATH=/usr/bin:/bin", "APT_CONFIG=" + filepath.Join(dir, "apt.conf")}
	out, err := shell.Output()
	require.NoError(t, err)
	require.Equal(t, "offered 1:2.1.4-1\n", string(out))
	require.NoDirExists(t, filepath.Join(dir, "lists"))
	require.NoFileExists(t, filepath.Join(dir, "hook"))
}
