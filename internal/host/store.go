package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/nodectl/nodectl/internal/containerd"
	"github.com/nodectl/nodectl/internal/memo"
)

const (
	// maxText limits the size of a checksum file or a version.
	maxText = 1 << 20
	// maxStall is the timeout for a server that sends nothing. A host's own downloads have the same.
	maxStall = time.Minute
)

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
	err = withURL(ctx, address, maxStall, func(body io.Reader) (err error) {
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
func ReadURL(ctx context.Context, address string) (text string, err error) {
	err = withURL(ctx, address, maxStall, func(body io.Reader) error {
		read, err := io.ReadAll(io.LimitReader(body, maxText))
		text = string(read)
		return err
	})
	return text, err
}

func withURL(ctx context.Context, address string, stall time.Duration, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", stall)) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	var response *http.Response
	if err == nil {
		response, err = http.DefaultClient.Do(request)
	}
	if urlErr := (*url.Error)(nil); errors.As(err, &urlErr) {
		return urlErr.Err // The URL may hold a secret.
	}
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return read(io.TeeReader(response.Body, onWrite(func() { watchdog.Reset(stall) })))
}

type onWrite func()

func (notify onWrite) Write(p []byte) (int, error) {
	notify()
	return len(p), nil
}
