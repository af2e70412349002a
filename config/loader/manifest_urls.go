package loader

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
	"github.com/nodectl/nodectl/internal/download"
)

// manifestEntry is one item of spec.manifests: a local path, or a URL with its digest.
type manifestEntry struct{ path, url, sha256 string }

func manifestShape() shape[manifestEntry] {
	local := checked(func(d *decoder, text string) (string, error) {
		if isURL(text) {
			return "", errors.New("plain entries are local files; for a download write {url: URL, sha256: DIGEST}")
		}
		return d.localPath(text)
	})
	remote := object("a download in manifests",
		set("url", "The http or https address of a YAML or JSON file.", checked(checkURL), func(e *manifestEntry) *string { return &e.url }).mandatory(),
		set("sha256", "The digest that its content must have.", sha256Digest(), func(e *manifestEntry) *string { return &e.sha256 }).mandatory(),
	)
	return shape[manifestEntry]{anyOf(local.schema, remote.schema), func(d *decoder, n *yaml.Node) manifestEntry {
		if n.Kind != yaml.MappingNode {
			return manifestEntry{path: local.decode(d, n)}
		}
		problems := len(d.problems)
		entry := remote.decode(d, n).over(manifestEntry{})
		if len(d.problems) == problems && (entry.url == "" || entry.sha256 == "") {
			d.errorf(d.pos(n), "a download in manifests needs a url and a sha256 that are not empty")
		}
		return entry
	}}
}

// FetchManifests adds the objects of the cluster's ManifestURLs to its Manifests. It downloads only what the local cache lacks.
// Load leaves this out, so that commands that don't use the manifests never need the network.
func FetchManifests(ctx context.Context, c *config.Cluster, environ config.Environ) error {
	d := newDecoder(environ)
	d.verbatim = true
	sources, room := make([]config.Source, len(c.ManifestURLs)), yamlfile.MaxSize
	for i, from := range c.ManifestURLs {
		data, err := fetch(ctx, from, cacheDir(environ), room)
		if err != nil {
			return fmt.Errorf("%s: manifests: %s: %w", from.Pos, shownURL(from.URL), err)
		}
		sources[i], room = config.Source{Name: shownURL(from.URL), Data: data}, room-len(data)
	}
	if d.withinLimit(yamlfile.CheckSize(sources, yamlfile.MaxSyntax)) {
		for i, source := range slices.Backward(sources) {
			var fetched config.Cluster
			d.addManifestSource(&fetched, source)
			c.Manifests = slices.Insert(c.Manifests, c.ManifestURLs[i].Index, fetched.Manifests...)
		}
	}
	if c.ManifestURLs = nil; len(d.problems) > 0 {
		return listed(d.problems)
	}
	return nil
}

// cacheDir is empty for a user with no home directory.
func cacheDir(environ config.Environ) string {
	base := environ["XDG_CACHE_HOME"]
	if home := environ.Home(); home != "" {
		base = cmp.Or(base, filepath.Join(home, ".cache"))
	}
	if base == "" {
		return ""
	}
	return filepath.Join(base, "nodectl", "manifests")
}

// fetch checks a cached copy like a download, so one that is damaged or half written is only downloaded again.
func fetch(ctx context.Context, from config.ManifestURL, dir string, room int) ([]byte, error) {
	digest := func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
	cached := filepath.Join(dir, from.SHA256)
	if dir != "" {
		if source, err := yamlfile.ReadFile(cached, nil, room); err == nil && digest(source.Data) == from.SHA256 {
			return source.Data, nil
		}
	}
	data, err := download.Prefix(ctx, from.URL, room+1)
	switch {
	case err != nil:
		return nil, err
	case len(data) > room:
		return nil, yamlfile.ErrTooLarge
	case digest(data) != from.SHA256:
		return nil, fmt.Errorf("its sha256 is %s, and the file says %s", digest(data), from.SHA256)
	case dir != "" && os.MkdirAll(dir, 0o700) == nil:
		_ = os.WriteFile(cached, data, 0o600) // A run must work with a read-only home.
	}
	return data, nil
}

// shownURL leaves out the parts of a URL that may be secret.
func shownURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "a malformed URL"
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.Path
}
