package archive

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"
)

// Save passes the archive that write produces to a stream, encrypted if there are recipients, and checks it on the way.
func Save(to io.Writer, recipients []age.Recipient, write func(io.Writer) error) (Contents, error) {
	finish := func() error { return nil }
	if len(recipients) > 0 {
		encrypted, err := age.Encrypt(to, recipients...)
		if err != nil {
			return Contents{}, err
		}
		to, finish = encrypted, encrypted.Close
	}
	produced, producer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(producer, 1<<20)
		err := write(buffered)
		if err == nil {
			err = buffered.Flush()
		}
		written <- err
		producer.CloseWithError(err)
	}()
	contents, err := Check(bufio.NewReaderSize(io.TeeReader(produced, to), 1<<20))
	select {
	case writeErr := <-written:
		if writeErr != nil {
			return Contents{}, writeErr
		}
	default:
		produced.CloseWithError(err)
		err = cmp.Or(err, <-written)
	}
	if err != nil {
		return Contents{}, fmt.Errorf("checking the new backup: %w", err)
	}
	return contents, finish()
}

// Draft is a private file that gets its name only when it is complete.
type Draft struct {
	*os.File
	path string
}

// NewDraft creates a hidden file beside path, which must not exist.
func NewDraft(path string) (*Draft, error) {
	if _, err := os.Lstat(path); err == nil {
		return nil, errExists(path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	return &Draft{file, path}, err
}

func errExists(path string) error {
	return fmt.Errorf("%s exists, and a backup never overwrites a file: give another name", path)
}

// Commit gives the file its name, unless another file has taken that meanwhile.
func (d *Draft) Commit() error {
	if err := errors.Join(d.Sync(), d.Close()); err != nil {
		return err
	}
	if os.Link(d.Name(), d.path) == nil {
		return nil
	}
	// The file system may have no hard links.
	if _, err := os.Lstat(d.path); !errors.Is(err, fs.ErrNotExist) {
		return errExists(d.path)
	}
	return os.Rename(d.Name(), d.path)
}

// Discard removes the hidden name. After Commit, the file stays under its own name.
func (d *Draft) Discard() {
	_ = d.Close()           // Commit may have closed it,
	_ = os.Remove(d.Name()) // or renamed it.
}
