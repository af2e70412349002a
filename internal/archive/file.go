package archive

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/nodectl/nodectl/internal/plan"
)

// agePrefix starts every file that age has encrypted.
const agePrefix = "age-encryption.org/"

// File is an archive on this machine that was found intact.
type File struct {
	Contents
	path       string
	identities []age.Identity
}

// Open reads and checks a whole archive. The identities are needed only for an encrypted one.
func Open(path string, identities []age.Identity) (*File, error) {
	f := &File{path: path, identities: identities}
	var err error
	if f.Contents, err = f.read(func(*tar.Header, io.Reader) error { return nil }); err != nil {
		return nil, fmt.Errorf("backup %s: %w", path, err)
	}
	return f, nil
}

func (f *File) read(visit func(*tar.Header, io.Reader) error) (Contents, error) {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return Contents{}, errors.New("it must be a regular file, because it is checked before it is used")
	}
	file, err := os.Open(f.path)
	if err != nil {
		return Contents{}, err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	buffered := bufio.NewReaderSize(file, 1<<16)
	if start, _ := buffered.Peek(len(agePrefix)); string(start) != agePrefix {
		return read(buffered, visit)
	}
	if len(f.identities) == 0 {
		return Contents{}, errors.New("it is encrypted: name the key's file with --identity")
	}
	plain, err := age.Decrypt(buffered, f.identities...)
	if err != nil {
		return Contents{}, err
	}
	return read(plain, visit)
}

// Summary returns what the planner needs to know.
func (f *File) Summary(now time.Time) *plan.Backup {
	return &plan.Backup{
		Path: f.path, Created: f.Created, Age: now.Sub(f.Created), ClusterID: f.ClusterID, Distro: f.Distribution, Version: f.Version,
		HasEtcd: f.Has(SnapshotName), HasDatabase: f.DatabaseSize > 0, HasCAKey: f.Has(caKeyName), APIFiles: slices.Sorted(maps.Keys(f.APIFiles)),
	}
}

// Repack writes the archive for a controller to unpack: not encrypted, and with etcd's revision raised.
func (f *File) Repack(to io.Writer, now time.Time) error {
	w, err := NewWriter(to, f.Index)
	if err != nil {
		return err
	}
	again, err := f.read(func(entry *tar.Header, content io.Reader) error {
		switch {
		case entry.Name == SumsName:
			return nil
		case entry.Name != SnapshotName || entry.Typeflag == tar.TypeDir:
			return w.add(entry, content)
		}
		return bumpedSnapshot(content, entry.Size, now, func(size int64, bumped io.Reader) error {
			return w.add(&tar.Header{Name: SnapshotName, Mode: 0o600, Size: size}, bumped)
		})
	})
	if err == nil && !maps.Equal(again.sums, f.sums) {
		err = errors.New("it changed after the plan was made")
	}
	if err != nil {
		return fmt.Errorf("backup %s: %w", f.path, err)
	}
	return w.Close()
}
