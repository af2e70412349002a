//go:build linux

// Package cache keeps what is slow to download or build, for all test processes of one user.
package cache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Path is the place of name in the cache, whether or not it exists.
func Path(name string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "nodectl-test")
	// Private, since it holds a Debian root with its setuid programs.
	return filepath.Join(dir, name), os.MkdirAll(dir, 0o700)
}

// Keyed is name plus a digest of recipe, so that a changed recipe gets a new entry.
func Keyed(name, recipe string) string {
	return fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(recipe)))
}

// Dir returns the directory of the entry name, which build fills if it is missing. One process builds
// while the others wait, and an entry appears whole or not at all.
func Dir(ctx context.Context, name string, build func(dir string) error) (string, error) {
	dir, err := Path(name)
	if err != nil {
		return "", err
	}
	lock, err := Lock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}

	slog.Info("filling the test cache", "entry", name)
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := os.Mkdir(partial, 0o755); err != nil {
		return "", err
	}
	if err := build(partial); err != nil {
		return "", fmt.Errorf("prepare %s: %w", name, err)
	}
	return dir, os.Rename(partial, dir)
}

// Lock waits for the lock file at path. Closing it, or the death of the process, frees it.
func Lock(ctx context.Context, path string) (*flock.Flock, error) {
	slow := time.AfterFunc(2*time.Second, func() { slog.Info("waiting for another process", "lock", path) })
	defer slow.Stop()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return lock, nil
}
