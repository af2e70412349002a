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
)

// Writer writes an archive. One that isn't closed has no checksums, and no reader accepts it.
type Writer struct {
	packed  *gzip.Writer
	tar     *tar.Writer
	created time.Time
	sums    sums
	dirs    map[string]bool
}

// Text returns the index as an archive holds it.
func (x Index) Text() (string, error) {
	x.Format, x.Created = Format, x.Created.UTC().Truncate(time.Second)
	text, err := json.MarshalIndent(x, "", "  ")
	return string(text) + "\n", err
}

// NewWriter starts an archive with its index.
func NewWriter(to io.Writer, index Index) (*Writer, error) {
	packed, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	text, err := index.Text()
	if err != nil {
		return nil, err
	}
	w := &Writer{packed: packed, tar: tar.NewWriter(packed), created: index.Created, sums: sums{}, dirs: map[string]bool{".": true}}
	return w, w.addText(IndexName, text)
}

func (w *Writer) addText(name, text string) error {
	return w.add(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(text))}, bytes.NewBufferString(text))
}

// add writes a file or a directory. It keeps only the name, size and permissions.
func (w *Writer) add(entry *tar.Header, content io.Reader) error {
	name := strings.TrimSuffix(entry.Name, "/")
	if err := checkName(name); err != nil {
		return err
	}
	// k0s restore creates no directory that has no entry.
	if parent := path.Dir(name); !w.dirs[parent] {
		if err := w.add(&tar.Header{Typeflag: tar.TypeDir, Name: parent, Mode: 0o755}, nil); err != nil {
			return err
		}
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: entry.Mode & 0o777, Size: entry.Size, ModTime: w.created}
	switch {
	case w.dirs[name] || w.sums[name] != "":
		return nil // k0s backup lists Helm's repositories twice.
	case entry.Typeflag == tar.TypeDir:
		header.Typeflag, header.Size, w.dirs[name] = tar.TypeDir, 0, true
		return w.tar.WriteHeader(header)
	}
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w.tar, hash), content); err != nil {
		return err
	}
	w.sums[name] = hex.EncodeToString(hash.Sum(nil))
	return w.tar.Flush()
}

// AddTar adds the files and directories of a tar stream.
func (w *Writer) AddTar(stream io.Reader) error {
	return eachEntry(stream, w.add)
}

// eachEntry calls visit for each entry of a tar stream, and then reads the stream to its end.
// It refuses anything but files and directories with safe names.
func eachEntry(stream io.Reader, visit func(*tar.Header, io.Reader) error) error {
	for entries := tar.NewReader(stream); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream)
			return err
		}
		if err != nil {
			return err
		}
		entry.Name = strings.TrimSuffix(entry.Name, "/")
		if err := checkName(entry.Name); err != nil {
			return err
		}
		if entry.Typeflag != tar.TypeReg && entry.Typeflag != tar.TypeDir {
			return fmt.Errorf("the entry %q is neither a file nor a directory", entry.Name)
		}
		if err := visit(entry, entries); err != nil {
			return err
		}
	}
}

// Close ends the archive with its checksums.
func (w *Writer) Close() error {
	return errors.Join(w.addText(SumsName, w.sums.text()), w.tar.Close(), w.packed.Close())
}
