//go:build linux

package mirror

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// imagePath matches a request for an image in any repository.
var imagePath = regexp.MustCompile(`^/v2/(?:.*/)?([^/]+)(/(?:manifests|blobs)/[^/]+)$`)

// Private is a registry that wants a password. It has a mirror's images in every repository.
type Private struct {
	Images             *Mirror
	Username, Password string
	// Tokens makes clients trade the password for a token, as Docker Hub does.
	Tokens bool

	// Requests counts all requests, Logins those with any credentials, and Served those that were allowed.
	Requests, Logins, Served atomic.Int64
}

// ServeHTTP implements http.Handler.
func (p *Private) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.Requests.Add(1)
	if r.Header.Get("Authorization") != "" {
		p.Logins.Add(1)
	}
	username, password, given := r.BasicAuth()
	allowed, challenge := given && username == p.Username && password == p.Password, `Basic realm="private"`
	if p.Tokens {
		token := fmt.Sprintf("%x", sha256.Sum256([]byte(p.Password)))
		if allowed && r.URL.Path == "/token" {
			_, _ = fmt.Fprintf(w, `{"token": %q}`, token)
			return
		}
		allowed, challenge = r.Header.Get("Authorization") == "Bearer "+token, `Bearer realm="https://`+r.Host+`/token",service="private"`
	}
	if !allowed {
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	p.Served.Add(1)
	if parts := imagePath.FindStringSubmatch(r.URL.Path); parts != nil {
		if parts[1] == "coredns" {
			parts[1] = "coredns/coredns"
		}
		r.URL.Path = "/v2/" + parts[1] + parts[2]
	}
	p.Images.ServeHTTP(w, r)
}

// Archive returns one of the mirror's images as an OCI archive, under a new name.
func (m *Mirror) Archive(repository, tag, name string) ([]byte, error) {
	get := func(path string) []byte {
		reply := httptest.NewRecorder()
		m.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/v2/"+repository+path, nil))
		return reply.Body.Bytes()
	}
	text := get("/manifests/" + tag)
	var manifest oci.Manifest
	err := json.Unmarshal(text, &manifest)
	files := map[string][]byte{
		oci.ImageLayoutFile: []byte(`{"imageLayoutVersion": "1.0.0"}`),
		oci.ImageIndexFile: fmt.Appendf(nil, `{"schemaVersion": 2, "manifests": [{"mediaType": %q, "digest": "sha256:%x", "size": %d, "annotations": {"io.containerd.image.name": %q}}]}`,
			manifest.MediaType, sha256.Sum256(text), len(text), name),
		fmt.Sprintf("blobs/sha256/%x", sha256.Sum256(text)): text,
	}
	for _, blob := range append(manifest.Layers, manifest.Config) {
		content := get("/blobs/" + blob.Digest.String())
		files[fmt.Sprintf("blobs/sha256/%x", sha256.Sum256(content))] = content
	}
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for name, content := range files {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}))
		_, written := archive.Write(content)
		err = errors.Join(err, written)
	}
	err = errors.Join(err, archive.Close())
	return out.Bytes(), err
}
