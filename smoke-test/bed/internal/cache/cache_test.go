//go:build linux

package cache

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestDirIsBuiltOnceAndWhole(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	_, err := Dir(t.Context(), "entry", func(dir string) error {
		return errors.Join(os.WriteFile(filepath.Join(dir, "half"), nil, 0o600), errors.New("interrupted"))
	})
	require.ErrorContains(t, err, "interrupted")

	var builds atomic.Int32
	var g errgroup.Group
	for range 4 {
		g.Go(func() error {
			_, err := Dir(t.Context(), "entry", func(dir string) error {
				builds.Add(1)
				return os.WriteFile(filepath.Join(dir, "whole"), nil, 0o600)
			})
			return err
		})
	}
	require.NoError(t, g.Wait())
	require.EqualValues(t, 1, builds.Load())
	dir, err := Path("entry")
	require.NoError(t, err)
	require.FileExists(t, filepath.Join(dir, "whole"))
	require.NoFileExists(t, filepath.Join(dir, "half"))
}
