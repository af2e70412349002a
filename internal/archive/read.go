package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/nodectl/nodectl/internal/plan"
)

// maxKept bounds the names and texts that a reader keeps in memory.
const maxKept = 32 << 20

// Contents describes an archive that was read to its end and found intact.
type Contents struct {
	// Index has no format, version or controller for an archive that k0s wrote.
	Index
	// DatabaseSize is zero if the archive holds no database.
	DatabaseSize int64
	// APIFiles holds the text of the API server's files, by the flag that names each.
	APIFiles map[string]string
	sums     sums
}

// Has reports whether the archive holds a file.
func (c Contents) Has(name string) bool { return c.sums[name] != "" }

// reader checks an archive's entries as they pass.
type reader struct {
	Contents
	dirs     map[string]bool
	kept     int64
	listed   *string
	ca       []byte
	modified time.Time
}

// Check reads a whole archive, and returns an error unless it is intact.
func Check(archive io.Reader) (Contents, error) {
	return read(archive, func(*tar.Header, io.Reader) error { return nil })
}

// read also shows each entry to visit. What visit sees is known to be intact only once read has returned no error.
func read(archive io.Reader, visit func(*tar.Header, io.Reader) error) (Contents, error) {
	unpacked, err := gzip.NewReader(archive)
	if err != nil {
		return Contents{}, fmt.Errorf("it is not a backup: %w", err)
	}
	r := &reader{APIFiles: map[string]string{}, sums: sums{}, dirs: map[string]bool{".": true}}
	err = eachEntry(unpacked, func(entry *tar.Header, content io.Reader) error { return r.entry(entry, content, visit) })
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return Contents{}, fmt.Errorf("it is cut short: %w", err)
	}
	if err == nil {
		err = r.finish()
	}
	return r.Contents, err
}

func (r *reader) entry(entry *tar.Header, content io.Reader, visit func(*tar.Header, io.Reader) error) error {
	if err := r.checkPlace(entry); err != nil {
		return err
	}
	if entry.Typeflag == tar.TypeDir {
		return visit(entry, content)
	}
	var text bytes.Buffer
	flag, isAPIFile := strings.CutPrefix(entry.Name, APIServerDir)
	if isAPIFile || entry.Name == IndexName || entry.Name == SumsName || entry.Name == caName {
		if entry.Size > maxKept-r.kept {
			return fmt.Errorf("its %s is too large", entry.Name)
		}
		r.kept += entry.Size
		content = io.TeeReader(content, &text)
	}
	sum, err := digest(entry, content, visit)
	if err != nil {
		return err
	}
	if earlier := r.sums[entry.Name]; earlier != "" && earlier != sum {
		return fmt.Errorf("it has two different entries named %s", entry.Name)
	}
	if isAPIFile {
		r.APIFiles[flag] = text.String()
	}
	switch entry.Name {
	case SumsName:
		r.listed = new(text.String())
		return nil
	case IndexName:
		err = r.readIndex(text.Bytes())
	case caName:
		r.ca = text.Bytes()
	case SnapshotName, sqliteName:
		r.DatabaseSize, r.modified = entry.Size, entry.ModTime
	}
	r.sums[entry.Name] = sum
	return err
}

// checkPlace refuses an entry that is out of order, or whose name is both a file's and a directory's.
func (r *reader) checkPlace(entry *tar.Header) error {
	isDir := entry.Typeflag == tar.TypeDir
	switch r.kept += int64(len(entry.Name)) + 2*sha256.Size; {
	case r.kept > maxKept:
		return errors.New("it has too many entries")
	case r.listed != nil:
		return fmt.Errorf("it was altered: %s comes after the checksums", entry.Name)
	case entry.Name == IndexName && len(r.sums) > 0:
		return errors.New("it was altered: its index is not its first file")
	case isDir && r.Has(entry.Name), !isDir && r.dirs[entry.Name]:
		return fmt.Errorf("it has both a file and a directory named %s", entry.Name)
	case !r.dirs[path.Dir(entry.Name)]:
		return fmt.Errorf("it has no directory for %s", entry.Name)
	}
	r.dirs[entry.Name] = isDir
	return nil
}

// digest shows a file to visit, and returns its SHA-256. It also checks the SHA-256 with which etcd ends a snapshot.
func digest(entry *tar.Header, content io.Reader, visit func(*tar.Header, io.Reader) error) (string, error) {
	hash, size := sha256.New(), entry.Size
	if entry.Name == SnapshotName {
		size -= sha256.Size
	}
	var trailer bytes.Buffer
	whole := io.MultiReader(io.TeeReader(io.LimitReader(content, size), hash), io.TeeReader(content, &trailer))
	if err := visit(entry, whole); err != nil {
		return "", err
	}
	if _, err := io.Copy(io.Discard, whole); err != nil {
		return "", err
	}
	if entry.Name == SnapshotName && (size <= 0 || !bytes.Equal(hash.Sum(nil), trailer.Bytes())) {
		return "", errors.New("etcd's snapshot doesn't match its own checksum")
	}
	hash.Write(trailer.Bytes())
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func (r *reader) readIndex(text []byte) error {
	// A later format may give the other fields new types.
	var version struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(text, &version); err == nil && version.Format > Format {
		return fmt.Errorf("it has format %d, and this nodectl reads up to %d: use a newer nodectl", version.Format, Format)
	}
	if err := json.Unmarshal(text, &r.Index); err != nil {
		return fmt.Errorf("reading its index: %w", err)
	}
	if r.Format < 1 {
		return errors.New("its index names no format")
	}
	return nil
}

func (r *reader) finish() error {
	clusterID := plan.ClusterID(r.ca)
	switch {
	case r.Format == 0 && (r.listed != nil || !r.Has(K0sConfigName)):
		return errors.New("it is not a backup: it has no index")
	case clusterID == "":
		return errors.New("it holds no CA certificate")
	case r.Format == 0:
		r.Index = Index{Created: r.modified, ClusterID: clusterID, Distribution: "k0s"}
	case r.listed == nil:
		return errors.New("it is cut short: it has no checksums")
	case *r.listed != r.sums.text():
		return errors.New("it was altered: its files don't match their checksums")
	case r.ClusterID != clusterID:
		return errors.New("its index is for another cluster than its CA certificate")
	}
	return nil
}
