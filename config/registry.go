package config

import (
	"net/url"
	"strings"
)

// Registry says how a host's container runtime reaches one image registry.
type Registry struct {
	Pos Position
	// Name is the registry as image names spell it, such as docker.io.
	Name string
	// Mirrors are URLs, which are tried in order before the registry itself.
	Mirrors []string
	// CA holds PEM certificates to trust, besides the system's.
	CA string
	// Username and Password are for [Registry.Servers] alone.
	Username, Password string
}

// Servers returns the URLs that the CA and the credentials are for: the mirrors or, if there are none, the registry itself.
func (r Registry) Servers() []string {
	switch {
	case len(r.Mirrors) > 0:
		return r.Mirrors
	case r.Name == "docker.io":
		return []string{"https://registry-1.docker.io"}
	}
	return []string{"https://" + r.Name}
}

// SplitServer returns the host, with any port, and the path of one of [Registry.Servers].
func SplitServer(server string) (host, path string) {
	parsed, err := url.Parse(server)
	if err != nil { // The loader refuses such a URL.
		return "", ""
	}
	return parsed.Host, strings.TrimSuffix(parsed.Path, "/")
}
