package archive

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"go.etcd.io/bbolt"
)

// revisionSize is the size of a key in etcd's bucket of revisions: the main revision, '_', and the sub-revision.
const revisionSize = 17

// bumpedSnapshot copies a snapshot to a temporary file, raises its revision there, and gives it a new checksum.
// Where the system allows it, the file has no name, so that nothing is left of it if the process is killed.
func bumpedSnapshot(snapshot io.Reader, size int64, now time.Time, use func(size int64, bumped io.Reader) error) error {
	file, err := os.CreateTemp("", "nodectl-snapshot-")
	if err != nil {
		return err
	}
	// bbolt closes the file that it is given, so it gets one of its own.
	forBolt, err := os.OpenFile(file.Name(), os.O_RDWR, 0)
	if os.Remove(file.Name()) != nil {
		defer os.Remove(file.Name()) //nolint:errcheck // Windows removes a file only once it is closed.
	}
	defer file.Close() //nolint:errcheck // Its content is no longer needed.
	if err != nil {
		return err
	}
	if _, err := io.CopyN(file, snapshot, size-sha256.Size); err != nil {
		return errors.Join(err, forBolt.Close())
	}
	if size, err = bump(forBolt, now); err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, size)); err != nil {
		return err
	}
	if _, err := file.WriteAt(hash.Sum(nil), size); err != nil {
		return err
	}
	return use(size+sha256.Size, io.NewSectionReader(file, 0, size+sha256.Size))
}

// bump does what `etcdutl snapshot restore --bump-revision --mark-compacted` does, which k0s and older etcd images can't.
// Clients then find their revisions compacted, and list again. It closes the file, and returns the database's new size.
//
// The new revision is the time in microseconds. Adding a fixed amount would go backwards when an archive is restored twice.
func bump(file *os.File, now time.Time) (size int64, err error) {
	db, err := bbolt.Open(file.Name(), 0o600, &bbolt.Options{
		NoFreelistSync: true, NoSync: true, FreelistType: bbolt.FreelistMapType,
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
	})
	if err != nil {
		return 0, err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		keys, meta := tx.Bucket([]byte("key")), tx.Bucket([]byte("meta"))
		if keys == nil || meta == nil {
			return errors.New("the snapshot is not an etcd database")
		}
		next := uint64(max(0, now.UnixMicro()))
		if last, _ := keys.Cursor().Last(); len(last) >= revisionSize {
			next = max(next, binary.BigEndian.Uint64(last)+1)
		}
		revision := binary.BigEndian.AppendUint64(append(binary.BigEndian.AppendUint64(nil, next), '_'), 0)
		return errors.Join(keys.Put(revision, []byte{}), meta.Put([]byte("scheduledCompactRev"), revision))
	})
	err = errors.Join(err, db.View(func(tx *bbolt.Tx) error {
		size = tx.Size()
		return nil
	}))
	return size, errors.Join(err, db.Close())
}
