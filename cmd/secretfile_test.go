//go:build unix

package cmd

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func appendX(old []byte) ([]byte, error) { return append(old, 'x'), nil }

func requireFile(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
	require.NoFileExists(t, path+".lock")
}

func TestSecretFileIsReplacedThroughLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("dotfiles/kube", 0o700))
	require.NoError(t, os.Symlink("dotfiles/kube", ".kube"))
	require.NoError(t, os.Symlink("../real", ".kube/config"))
	require.NoError(t, updateSecretFile(t.Context(), ".kube/config", appendX), "the link leads to no file yet")

	require.NoError(t, os.Chmod("dotfiles/real", 0o644))
	owner := os.Geteuid()
	if owner == 0 {
		owner = 1234
		require.NoError(t, os.Chown("dotfiles/real", owner, owner))
	}
	reader, err := os.Open("dotfiles/real")
	require.NoError(t, err)
	defer reader.Close() //nolint:errcheck // It is only read.
	require.NoError(t, updateSecretFile(t.Context(), ".kube/config", appendX))

	requireFile(t, "dotfiles/real", "xx")
	old, err := io.ReadAll(reader)
	require.NoError(t, err)
	require.Equal(t, "x", string(old), "the old file was replaced, not rewritten")
	info, err := os.Stat("dotfiles/real")
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
	require.EqualValues(t, owner, info.Sys().(*syscall.Stat_t).Uid)
}

func TestSecretFileWritersTakeTurns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	var writers sync.WaitGroup
	for range 5 {
		writers.Go(func() { assert.NoError(t, updateSecretFile(t.Context(), path, appendX)) })
	}
	writers.Wait()
	require.ErrorIs(t, updateSecretFile(t.Context(), path, func([]byte) ([]byte, error) { return nil, io.EOF }), io.EOF)
	requireFile(t, path, "xxxxx")

	require.NoError(t, os.WriteFile(path+".lock", nil, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.Error(t, updateSecretFile(ctx, path, appendX))
	require.FileExists(t, path+".lock", "another program's lock stays")
}

func TestSecretFileMayBeAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	go func() { assert.NoError(t, updateSecretFile(t.Context(), path, appendX)) }()
	requireFile(t, path, "x")
}
