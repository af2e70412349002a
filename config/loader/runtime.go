package loader

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
	"github.com/nodectl/nodectl/config/yamlfile"
)

// maxCA limits the size of a file of CA certificates.
const maxCA = 1 << 20

var registryName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?$`)

// runtimeFields returns the settings of the container runtime.
func runtimeFields(defs definitions) []field[level] {
	return needing(someDistro,
		with("registries", "Mirrors, a CA and credentials for image registries, by the registry's name.", registriesShape(defs), (*level).addRegistries),
		with("images", "Local image archives, as files, directories or globs, to load into the container runtime.", imagesShape(), (*level).addImages),
	)
}

func (l *level) addRegistries(d *decoder, registries []config.Registry) {
	l.host.Registries = d.overrideList(l.host.Pos, l.host.Registries, registries, func(r config.Registry) string { return r.Name })
	if !d.countCopies(l.host.Pos, len(l.host.Registries)) {
		return
	}
	// containerd keeps one user for each server.
	logins := map[string]config.Registry{}
	for _, registry := range l.host.Registries {
		if registry.Username == "" || !d.countCopies(registry.Pos, len(registry.Mirrors)) {
			continue
		}
		for _, server := range registry.Servers() {
			host, _ := config.SplitServer(server)
			if other, found := logins[host]; found && (other.Username != registry.Username || other.Password != registry.Password) {
				d.errorf(registry.Pos, "%s and %s use one server with different credentials; give both the same", other.Name, registry.Name)
			}
			logins[host] = registry
		}
	}
}

func (l *level) addImages(d *decoder, archives []string) {
	l.host.Images = d.overrideList(l.host.Pos, l.host.Images, archives, func(path string) string { return path })
}

func registriesShape(defs definitions) shape[[]config.Registry] {
	entry := object("a registry",
		set("mirrors", "URLs to pull from, in order, before the registry itself.", list(checked(checkMirror)), func(r *config.Registry) *[]string { return &r.Mirrors }),
		set("ca", "A local PEM file with the CA of the mirrors or, with no mirrors, of the registry.", checked(readCA), func(r *config.Registry) *string { return &r.CA }),
		set("username", "The user for the mirrors or, with no mirrors, for the registry.", like(`^[^:]+$`, "a user name without a colon"), func(r *config.Registry) *string { return &r.Username }),
		set("password", "The user's password or token.", line(), func(r *config.Registry) *string { return &r.Password }),
	)
	return define(defs, "registries", shape[[]config.Registry]{&schema{Type: orNull("object"), AdditionalProperties: entry.schema}, func(d *decoder, n *yaml.Node) []config.Registry {
		if !d.is(n, yaml.MappingNode, "a map from a registry's name, such as docker.io, to its settings") {
			return nil
		}
		var registries []config.Registry
		for _, p := range d.pairs(n) {
			r := entry.read(d, p.value).over(config.Registry{Pos: d.pos(p.key), Name: p.key.Value})
			if !d.countCopies(r.Pos, 1+len(r.Mirrors)) {
				return nil
			}
			r.Mirrors = slices.DeleteFunc(slices.Clone(r.Mirrors), func(mirror string) bool { return mirror == "" })
			switch {
			case !registryName.MatchString(r.Name):
				d.errorf(r.Pos, "expected a registry's name as it is in image names, such as docker.io or registry.example.com:5000")
			case (r.Username == "") != (r.Password == ""):
				d.errorf(r.Pos, "registry %s needs both a username and a password, or neither", r.Name)
			case len(slices.Compact(slices.Sorted(slices.Values(r.Mirrors)))) < len(r.Mirrors):
				d.errorf(r.Pos, "registry %s lists a mirror twice; keep one", r.Name)
			}
			registries = append(registries, r)
		}
		return registries
	}})
}

// checkMirror doesn't quote the URL, which may contain credentials.
func checkMirror(d *decoder, text string) (string, error) {
	if _, err := checkURL(d, text); err != nil {
		return "", err
	}
	if u, err := url.Parse(text); err != nil || u.User != nil || strings.ContainsAny(text, "?#") {
		return "", errors.New("a mirror's URL has only a host, a port and a path; put credentials under username and password")
	}
	return strings.TrimSuffix(text, "/"), nil
}

// readCA returns the content of a local file of certificates.
func readCA(d *decoder, name string) (string, error) {
	path, err := d.localPath(name)
	if err != nil {
		return "", err
	}
	type caFile string
	type result struct {
		text string
		err  error
	}
	read := d.once(caFile(path), func() result {
		source, err := yamlfile.ReadFile(path, nil, maxCA)
		text := string(source.Data)
		switch {
		case err != nil:
		case strings.Contains(text, "PRIVATE KEY-----"):
			err = fmt.Errorf("%s holds a private key; give the CA's certificate alone", wording.Quote(name))
		case !x509.NewCertPool().AppendCertsFromPEM(source.Data):
			err = fmt.Errorf("%s holds no PEM certificate", wording.Quote(name))
		}
		return result{text, err}
	})
	return read.text, read.err
}

func imagesShape() shape[[]string] {
	return convert(list(place(localPath())), func(d *decoder, _ config.Position, names []placed[string]) []string {
		var paths []string
		for _, name := range names {
			if name.value == "" {
				continue
			}
			matches, err := d.findFiles(name.value, "**/*.tar")
			if err != nil {
				d.errorf(name.pos, "images: %v", err)
			}
			if !d.countCopies(name.pos, len(matches)) {
				return nil
			}
			for _, match := range matches {
				paths = append(paths, match.Path)
			}
		}
		slices.Sort(paths)
		return slices.Compact(paths)
	})
}
