package cmd

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASourceCountsByItsContent(t *testing.T) {
	for _, source := range []string{"v1/kubelet", "v1", "%v/kubelet", "%v"} {
		digest := func(content string) string {
			dir := t.TempDir()
			require.NoError(t, os.Mkdir(filepath.Join(dir, "v1"), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "v1", "kubelet"), []byte(content), 0o600))
			sum, err := digestSource(filepath.Join(dir, source))
			require.NoError(t, err)
			return sum
		}
		first := digest("one")
		require.Equal(t, first, digest("one"), source)
		require.NotEqual(t, first, digest("two"), source)
	}
}
