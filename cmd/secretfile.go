package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nodectl/nodectl/internal/await"
)

const (
	secretMode  = 0o600
	lockTimeout = 5 * time.Second
)

// writeSecret writes to a stream, which it first makes private.
func writeSecret(to io.Writer, secret []byte) error {
	makePrivate(to)
	_, err := to.Write(secret)
	return err
}

// makePrivate changes the mode of a stream that is a file, because a shell's redirection doesn't make it private.
func makePrivate(stream io.Writer) {
	if file, isFile := stream.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			_ = file.Chmod(secretMode) // Not every file system has modes.
		}
	}
}

// updateSecretFile atomically replaces a file with what change makes of its content. If change returns nil, the file stays as it is.
//
// The new content goes to path.lock, which is then renamed. kubectl locks a kubeconfig with that name too.
func updateSecretFile(ctx context.Context, path string, change func([]byte) ([]byte, error)) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a directory", path)
	case !info.Mode().IsRegular(): // A pipe or a device has no content to keep, and must not be replaced.
		content, err := change(nil)
		if content == nil || err != nil {
			return err
		}
		return os.WriteFile(path, content, secretMode)
	}
	path = followLinks(path)
	lock, err := createLock(ctx, path+".lock")
	if err != nil {
		return err
	}
	var content []byte
	existing, err := os.ReadFile(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		content, err = change(existing)
	}
	if content == nil || err != nil {
		return errors.Join(err, lock.Close(), os.Remove(lock.Name()))
	}
	keepOwner(lock, info)
	if err = errors.Join(writeSecret(lock, content), lock.Sync(), lock.Close()); err == nil {
		err = os.Rename(lock.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(lock.Name()))
	}
	return nil
}

// followLinks returns the path that a symbolic link leads to. Unlike with filepath.EvalSymlinks, that file need not exist.
func followLinks(path string) string {
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
		target = dir + target // filepath.Join would resolve ".." wrongly if dir is a link too.
	}
	return followLinks(target)
}

// createLock creates a file that doesn't exist yet. If it does exist, it waits a short time for it to go.
func createLock(ctx context.Context, path string) (*os.File, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, fmt.Errorf("%s exists: remove it if no other program is writing the file", path))
	defer cancel()
	for backoff := await.Quick(); ; {
		lock, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, secretMode)
		if !errors.Is(err, fs.ErrExist) {
			return lock, err
		}
		if err := backoff.Pause(ctx); err != nil {
			return nil, err
		}
	}
}
