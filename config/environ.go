package config

import (
	"cmp"
	"strings"
)

// Environ holds environment variables by name.
type Environ map[string]string

// ParseEnviron reads NAME=value entries, as from os.Environ. If a name is repeated, the last value wins.
func ParseEnviron(entries []string) Environ {
	environ := Environ{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		environ[name] = value
	}
	return environ
}

// Home returns the user's home directory, or "".
func (e Environ) Home() string { return cmp.Or(e["HOME"], e["USERPROFILE"]) }
