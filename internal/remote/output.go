package remote

import (
	"bytes"
	"io"
	"sync"
)

const (
	maxStdout = 32 << 20
	maxStderr = 16 << 10
)

// tail keeps the last maxStderr bytes written to it.
type tail struct {
	mu   sync.Mutex // a lost session is reported before its streams have ended
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-maxStderr):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept)
}

// stdout collects what a script prints, without the login output before it.
type stdout struct {
	started   chan struct{} // closed at the start mark
	firstLine chan struct{} // closed at the first newline after it
	sawLine   func()

	// stream, if set, gets the output in place of data. failed gets its first error.
	stream io.Writer
	failed chan<- error

	marked   bool
	noise    tail
	data     []byte
	overflow bool
}

func newStdout(stream io.Writer, failed chan<- error) *stdout {
	s := &stdout{stream: stream, failed: failed, started: make(chan struct{}), firstLine: make(chan struct{})}
	s.sawLine = sync.OnceFunc(func() { close(s.firstLine) })
	return s
}

func (s *stdout) Write(p []byte) (int, error) {
	data := p
	if !s.marked {
		_, data, s.marked = bytes.Cut(append(s.noise.kept, p...), []byte(startMark))
		if !s.marked {
			return s.noise.Write(p)
		}
		close(s.started)
	}
	if s.stream != nil {
		if _, err := s.stream.Write(data); err != nil {
			s.stream = io.Discard
			s.failed <- err
		}
		return len(p), nil
	}
	if bytes.IndexByte(data, '\n') >= 0 {
		s.sawLine()
	}
	// Drop the excess output. Returning an error would kill the script halfway.
	room := maxStdout - len(s.data)
	s.overflow = s.overflow || len(data) > room
	s.data = append(s.data, data[:min(len(data), room)]...)
	return len(p), nil
}
