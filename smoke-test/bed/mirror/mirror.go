//go:build linux

// Package mirror is the download site, apt repository and image registry of the test network.
package mirror

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Mirror serves what has been published on it. The zero value is empty and ready.
type Mirror struct {
	mu       sync.Mutex
	entries  map[string]http.HandlerFunc
	requests map[string]int
	// speed is in bytes a second, and links has a limiter for each client address. See Throttle.
	speed rate.Limit
	links map[string]*rate.Limiter
}

// Publish serves content at path, in place of whatever was there.
func (m *Mirror) Publish(path string, content []byte) {
	m.set(path, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})
}

// PublishFile serves file at path, and its checksum at path + ".sha256".
func (m *Mirror) PublishFile(path, file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return err
	}
	m.Link(path, file)
	m.Publish(path+".sha256", fmt.Appendf(nil, "%x", hash.Sum(nil)))
	return nil
}

// Link serves file at path, without reading it until it is asked for.
func (m *Mirror) Link(path, file string) {
	m.set(path, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file) })
}

// LinkTree serves each file under dir at prefix plus its path from there.
func (m *Mirror) LinkTree(prefix, dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			m.Link(prefix+"/"+name, filepath.Join(dir, name))
		}
		return err
	})
}

// Requests counts the requests for path so far, answered or not.
func (m *Mirror) Requests(path string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests[path]
}

func (m *Mirror) set(path string, serve http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[string]http.HandlerFunc{}
	}
	m.entries[path] = serve
}

// ServeHTTP implements http.Handler.
func (m *Mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.Replace(r.URL.Path, "/./", "/", 1) // as apt asks a flat repository
	m.mu.Lock()
	if m.requests == nil {
		m.requests = map[string]int{}
	}
	m.requests[name]++
	serve := m.entries[name]
	m.mu.Unlock()

	if serve == nil {
		http.NotFound(w, r)
		return
	}
	if strings.HasPrefix(name, "/v2/") && strings.Contains(name, "/manifests/") {
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
	}
	serve(m.throttled(w, r), r)
}
