package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxMessage bounds one line of etcd's stream. etcd sends 32 KiB of the snapshot in each.
const maxMessage = 4 << 20

// AddSnapshot adds etcd's reply to POST /v3/maintenance/snapshot, which is one JSON message a line.
func (w *Writer) AddSnapshot(reply io.Reader) error {
	stream := &snapshotStream{lines: bufio.NewScanner(reply)}
	stream.lines.Buffer(make([]byte, 1<<18), maxMessage)
	if err := stream.next(); err != nil {
		return fmt.Errorf("etcd sent no snapshot: %w", err)
	}
	var first struct {
		Result struct {
			Remaining int64 `json:"remaining_bytes,string"`
		} `json:"result"`
	}
	if err := json.Unmarshal(stream.lines.Bytes(), &first); err != nil {
		return fmt.Errorf("reading etcd's snapshot: %w", err)
	}
	size := int64(len(stream.unread)) + first.Result.Remaining + sha256.Size
	if err := w.add(&tar.Header{Name: SnapshotName, Mode: 0o600, Size: size}, stream); err != nil {
		return fmt.Errorf("saving etcd's snapshot: %w", err)
	}
	return nil
}

// snapshotStream reads the bytes of the snapshot out of etcd's messages.
type snapshotStream struct {
	lines          *bufio.Scanner
	buffer, unread []byte
}

// next decodes one message. It looks for the field itself, since a JSON decoder would be the slowest part of a backup.
func (s *snapshotStream) next() (err error) {
	if !s.lines.Scan() {
		if err := s.lines.Err(); err != nil {
			return err
		}
		return io.EOF
	}
	_, blob, found := bytes.Cut(s.lines.Bytes(), []byte(`"blob":`))
	blob, _, closed := bytes.Cut(bytes.TrimPrefix(bytes.TrimLeft(blob, " "), []byte(`"`)), []byte(`"`))
	switch {
	case !found:
		return fmt.Errorf("etcd replied %.200q", s.lines.Bytes())
	case !closed:
		return errors.Join(io.ErrUnexpectedEOF, s.lines.Err())
	}
	s.buffer, err = base64.StdEncoding.AppendDecode(s.buffer[:0], blob)
	s.unread = s.buffer
	return err
}

func (s *snapshotStream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		if err := s.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
