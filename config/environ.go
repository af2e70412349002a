package config

import (
	"cmp"
	"strings"
)

// Environ is a process's variables, by name.
type Environ map[string]string

// ParseEnviron reads NAME=value entries, as from os.Environ. The last of a name wins.
func ParseEnviron(entries []string) Environ {
	environ := Environ{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		environ[name] = value
	}
	return environ
}

// Home is the user's home directory, or empty.
func (e Environ) Home() string { return cmp.Or(e["HOME"], e["USERPROFILE"]) }
