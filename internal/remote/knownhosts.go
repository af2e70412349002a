package remote

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // the format of hashed names requires it
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// knownHosts is one known_hosts file, indexed by name. x/crypto's reader is not used because it scans every line
// for every host, and can't read lines that are added later.
type knownHosts struct {
	path string

	mu     sync.Mutex
	byName map[string][]*hostEntry
	wild   []wildEntry
	hashed []hashedEntry
	// revoked holds the source line of each revoked key. A revoked key is revoked for every host.
	revoked map[string]string
	// file, offset and lines record how much has been read.
	file   fs.FileInfo
	offset int64
	lines  int

	// writing is separate from mu, so that lookups don't wait for another process's lock.
	writing sync.Mutex
}

type hostEntry struct {
	key       ssh.PublicKey
	authority bool
	source    string // file:line
}

type wildEntry struct {
	*hostEntry
	names patterns
}

type hashedEntry struct {
	*hostEntry
	mac hash.Hash
	sum []byte
}

func loadKnownHosts(path string) (*knownHosts, error) {
	k := &knownHosts{path: path, byName: map[string][]*hostEntry{}, revoked: map[string]string{}}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return k, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read known_hosts: %w", err)
	}
	defer func() { _ = f.Close() }()
	_, err = k.readNewLines(f)
	return k, err
}

// readNewLines reads what was added to the file since the last call, and reports whether the last line lacks a
// newline.
func (k *knownHosts) readNewLines(f *os.File) (unterminated bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	info, err := f.Stat()
	if err != nil {
		return false, err
	}
	if !os.SameFile(info, k.file) || info.Size() < k.offset {
		k.offset, k.lines = 0, 0
	}
	k.file = info
	// A pipe, as in SSH_KNOWN_HOSTS=<(...), can't seek.
	if k.offset > 0 {
		if _, err := f.Seek(k.offset, io.SeekStart); err != nil {
			return false, err
		}
	}
	text, err := io.ReadAll(f)
	if err != nil {
		return false, err
	}
	for line := range bytes.Lines(text) {
		k.add(line, fmt.Sprintf("%s:%d", k.path, k.lines+1))
		if unterminated = !bytes.HasSuffix(line, []byte("\n")); !unterminated {
			k.offset += int64(len(line))
			k.lines++
		}
	}
	return unterminated, nil
}

// add indexes one line. It skips a malformed line, as ssh does.
func (k *knownHosts) add(line []byte, source string) {
	// ParseKnownHosts refuses a comment of several words.
	fields := bytes.Fields(line)
	marker, names, key, _, _, err := ssh.ParseKnownHosts(bytes.Join(fields[:min(len(fields), 4)], []byte(" ")))
	if err != nil {
		return
	}
	entry := &hostEntry{key: key, authority: marker == "cert-authority", source: source}
	switch {
	case marker == "revoked":
		k.revoked[string(plainKey(key).Marshal())] = source
	case marker != "" && !entry.authority:
	case strings.HasPrefix(names[0], "|1|"):
		salt64, sum64, _ := strings.Cut(names[0][len("|1|"):], "|")
		salt, saltErr := base64.StdEncoding.DecodeString(salt64)
		sum, sumErr := base64.StdEncoding.DecodeString(sum64)
		if saltErr == nil && sumErr == nil {
			k.hashed = append(k.hashed, hashedEntry{entry, hmac.New(sha1.New, salt), sum})
		}
	case strings.ContainsAny(strings.Join(names, ""), "*?!"):
		k.wild = append(k.wild, wildEntry{entry, parsePatterns(names)})
	default:
		for _, name := range names {
			name = strings.ToLower(name)
			k.byName[name] = append(k.byName[name], entry)
		}
	}
}

func (k *knownHosts) lookup(name string) []*hostEntry {
	k.mu.Lock()
	defer k.mu.Unlock()
	// A hashed line matches one name. Once that name is known, the line moves to the index.
	text, sum := []byte(name), make([]byte, 0, sha1.Size)
	k.hashed = slices.DeleteFunc(k.hashed, func(e hashedEntry) bool {
		e.mac.Reset()
		e.mac.Write(text)
		if !bytes.Equal(e.mac.Sum(sum), e.sum) {
			return false
		}
		k.byName[name] = append(k.byName[name], e.hostEntry)
		return true
	})
	entries := slices.Clone(k.byName[name])
	for _, e := range k.wild {
		if e.names.match(name) {
			entries = append(entries, e.hostEntry)
		}
	}
	return entries
}

// revokedAt returns the line that revokes key, if any.
func (k *knownHosts) revokedAt(key ssh.PublicKey) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.revoked[string(key.Marshal())]
}

// record appends a line for name, unless another connection or another run has added one. In both cases, a lookup
// finds a key for name afterwards.
func (k *knownHosts) record(ctx context.Context, name string, key ssh.PublicKey, hashed bool) (err error) {
	k.writing.Lock()
	defer k.writing.Unlock()
	line := name
	if hashed {
		line = knownhosts.HashHostname(name)
	}
	line += " " + string(ssh.MarshalAuthorizedKey(key))
	if k.path == os.DevNull {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.add([]byte(line), "this run")
		return nil
	}

	if err := os.MkdirAll(filepath.Dir(k.path), 0o700); err != nil {
		return err
	}
	// Use a separate lock file, because on Windows a lock on the file itself would block its readers.
	lock := flock.New(k.path + ".nodectl-lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	f, err := os.OpenFile(k.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	unterminated, err := k.readNewLines(f)
	if err != nil || slices.ContainsFunc(k.lookup(name), isHostKey) {
		return err
	}
	if unterminated {
		line = "\n" + line
	}
	if _, err := f.WriteString(line); err != nil {
		return err
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err = k.readNewLines(f)
	return err
}

func isHostKey(e *hostEntry) bool { return !e.authority }

func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
