package distro

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/systemd"
)

// A host keeps a note of the flags that nodectl gave it. Without one, a flag
// that stops the service could never be taken back by dropping it from the file.
const (
	writtenFlags      = "/var/lib/nodectl/flags"
	environmentDropIn = "nodectl-environment.conf"
)

// dropped returns the flags that nodectl wrote, and that are no longer among the declared ones.
func (m *Machine) dropped(declared []string) []string {
	return slices.DeleteFunc(strings.Fields(m.report["written"]), func(name string) bool { return slices.Contains(declared, name) })
}

// noteWritten is the edit that brings the note up to date.
func (m *Machine) noteWritten(declared []string) []string {
	if text := strings.Join(declared, "\n"); text != m.report["written"] {
		return []string{writtenFlags, m.report["written"], text}
	}
	return nil
}

// environmentDrift names the declared variables that differ, and those of nodectl's that the file has dropped.
func (m *Machine) environmentDrift(service unit) []string {
	have := service.Environment()
	own := systemd.Service{Units: slices.DeleteFunc(slices.Clone(service.Units), func(f systemd.File) bool { return path.Base(f.Path) != environmentDropIn })}
	names := own.Environment()
	maps.Copy(names, m.Environment)
	var drift []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		want, declared := m.Environment[name]
		if value, found := have[name]; !declared || !found || value != want {
			drift = append(drift, "environment "+name)
		}
	}
	return drift
}

// environmentText is the drop-in for the file's variables, and empty where there are none.
func (m *Machine) environmentText() string {
	if len(m.Environment) == 0 {
		return ""
	}
	return systemd.EnvironmentDropIn(m.Environment)
}
