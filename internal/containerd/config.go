// Package containerd knows containerd's formats: its config, its hosts.toml files, image archives and its list of images.
// It reaches no host.
package containerd

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// table is a TOML table, whose shape containerd defines.
type table = map[string]any

// key is the path to a value.
type key []string

func (k key) with(names ...string) key { return slices.Concat(k, names) }

// Config is a config.toml.
type Config struct {
	root table
	// images and runtime are the CRI's two sections. Before version 3 they are one.
	images, runtime key
	pause           key
}

// Parse reads a config. An error doesn't quote the text, which may hold a password.
func Parse(text string) (*Config, error) {
	c := &Config{root: table{}}
	if err := toml.Unmarshal([]byte(text), &c.root); err != nil {
		if at, known := errors.AsType[*toml.DecodeError](err); known {
			line, _ := at.Position()
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		return nil, err
	}
	c.images = key{"plugins", "io.containerd.grpc.v1.cri"}
	version, _ := c.root["version"].(int64)
	if version < 2 && c.get(key{"plugins"}) != nil && c.get(c.images) == nil {
		c.images = key{"plugins", "cri"}
	}
	c.runtime, c.pause = c.images, c.images.with("sandbox_image")
	if version >= 3 {
		c.images, c.runtime = key{"plugins", "io.containerd.cri.v1.images"}, key{"plugins", "io.containerd.cri.v1.runtime"}
		c.pause = c.images.with("pinned_images", "sandbox")
	}
	return c, nil
}

func (c *Config) hostsDirKey() key { return c.images.with("registry", "config_path") }

// HostsDir returns the first directory in which containerd looks for hosts.toml files, or nothing.
func (c *Config) HostsDir() string {
	dir, _, _ := strings.Cut(c.text(c.hostsDirKey()), ":")
	return strings.TrimSuffix(dir, "/")
}

// CheckRegistries returns an error if the config has settings that containerd refuses together with hosts.toml files.
func (c *Config) CheckRegistries() error {
	conflict := ""
	if len(c.table(c.images.with("registry", "mirrors"))) > 0 {
		conflict = "registry.mirrors"
	}
	configs := c.images.with("registry", "configs")
	for server := range c.table(configs) {
		if c.get(configs.with(server, "tls")) != nil {
			conflict = "registry.configs.*.tls"
		}
	}
	if conflict == "" {
		return nil
	}
	return fmt.Errorf("it sets %s, which containerd can't combine with `registries`: move those settings to `registries`", conflict)
}

func (c *Config) get(k key) any {
	var value any = c.root
	for _, name := range k {
		section, _ := value.(table)
		value = section[name]
	}
	return value
}

func (c *Config) text(k key) string {
	text, _ := c.get(k).(string)
	return text
}

func (c *Config) table(k key) table {
	section, _ := c.get(k).(table)
	return section
}

func (c *Config) names(k key) []string { return slices.Sorted(maps.Keys(c.table(k))) }

// set sets a value, and creates missing tables.
func (c *Config) set(k key, value any) {
	last := len(k) - 1
	if c.table(k[:last]) == nil {
		c.set(k[:last], table{})
	}
	c.table(k[:last])[k[last]] = value
}

// unset deletes a value, and the tables that this leaves empty.
func (c *Config) unset(k key) {
	last := len(k) - 1
	parent := c.table(k[:last])
	delete(parent, k[last])
	if last > 0 && len(parent) == 0 {
		c.unset(k[:last])
	}
}
