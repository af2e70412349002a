package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sync/semaphore"

	"github.com/nodectl/nodectl/internal/containerd"
	"github.com/nodectl/nodectl/internal/download"
	"github.com/nodectl/nodectl/internal/memo"
)

// maxText limits the size of a checksum file or a version.
const maxText = 1 << 20

// Store is this machine's side of downloads and uploads. All hosts of a run share one.
type Store struct {
	digests   memo.Map[string]
	checksums memo.Map[string]
	cached    memo.Map[string]
	archives  memo.Map[containerd.Archive]
	uploads   *semaphore.Weighted
}

// NewStore returns a store that allows this many uploads at once, or any number for zero.
func NewStore(uploads int) *Store {
	if uploads <= 0 {
		uploads = math.MaxInt
	}
	return &Store{uploads: semaphore.NewWeighted(int64(uploads))}
}

// Digest returns a text's SHA-256.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// digest returns a local file's SHA-256.
func (s *Store) digest(path string) (string, error) {
	return s.digests.FirstSuccess(path, func() (string, error) {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close() //nolint:errcheck // It is only read.
		return copyHashing(io.Discard, file)
	})
}

func copyHashing(to io.Writer, from io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(to, hash), from)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// cache downloads a URL once, and returns the local file.
func (s *Store) cache(ctx context.Context, address, want string) (string, error) {
	return s.cached.FirstSuccess(want, func() (string, error) {
		dir, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		path := filepath.Join(dir, "nodectl", want)
		if have, _ := s.digest(path); have == want {
			return path, nil
		}
		s.digests.Forget(path) // The digest may be that of a damaged copy.
		return path, save(ctx, address, path, want)
	})
}

func save(ctx context.Context, address, path, want string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".download-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // After a success it is already gone.
	var got string
	err = download.Read(ctx, address, func(body io.Reader) (err error) {
		got, err = copyHashing(draft, body)
		return err
	})
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	if got != want {
		return wrongChecksum(want, got)
	}
	return os.Rename(draft.Name(), path)
}

func wrongChecksum(want, got string) error {
	return fmt.Errorf("wrong checksum: expected %s, got %s", want, got)
}

// ReadURL fetches a short text from this machine.
func ReadURL(ctx context.Context, address string) (string, error) {
	text, err := download.Prefix(ctx, address, maxText)
	return string(text), err
}
