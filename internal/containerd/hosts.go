package containerd

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// ownHeader starts each file that nodectl writes whole. PEM readers skip it too.
const ownHeader = "# Written by nodectl, from `registries`.\n"

// IsOwn reports whether a file came from [RegistryFiles] or [DropIn].
func IsOwn(text string) bool { return strings.HasPrefix(text, ownHeader) }

// DropIn returns a config of a version that only makes containerd read the files in [DefaultHostsDir].
func DropIn(version int) string {
	head := fmt.Sprintf("version = %d\n", version)
	c, _ := Parse(head) // It is valid.
	return ownHeader + head + fmt.Sprintf("\n[plugins.%q.registry]\nconfig_path = %q\n", c.images[1], DefaultHostsDir)
}

// RegistryFiles returns a registry's files under dir: its hosts.toml, and any CA.
// withCredentials puts them in hosts.toml as a header, for a config that can't hold them.
func RegistryFiles(dir string, registry config.Registry, withCredentials bool) []config.File {
	dir = path.Join(dir, registry.Name)
	hosts := config.File{Dst: dir + "/hosts.toml", Data: ownHeader, Perm: 0o644}
	var files []config.File
	settings := ""
	if registry.CA != "" {
		files = append(files, config.File{Dst: dir + "/nodectl-ca.pem", Data: ownHeader + registry.CA, Perm: 0o644})
		settings += "ca = " + quoted(files[0].Dst) + "\n"
	}
	if withCredentials && registry.Username != "" {
		login := base64.StdEncoding.EncodeToString([]byte(registry.Username + ":" + registry.Password))
		settings, hosts.Perm = settings+`header.Authorization = "Basic `+login+"\"\n", 0o600
	}
	// This is written as text, because containerd tries the tables in their order. Then it tries the registry, with none of their settings.
	for _, server := range registry.Servers() {
		hosts.Data += "\n[host." + quoted(server) + "]\ncapabilities = [\"pull\", \"resolve\"]\n" + settings
		if _, path := config.SplitServer(server); strings.Contains(path, "/v2/") {
			hosts.Data += "override_path = true\n"
		}
	}
	return append(files, hosts)
}

// quoted returns a TOML string, for which JSON's escapes are valid.
func quoted(text string) string {
	out, _ := json.Marshal(text) // A string always has a JSON form.
	return string(out)
}
