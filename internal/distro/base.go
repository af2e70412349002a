package distro

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/systemd"
)

// Base is what every distribution's Host starts from.
type Base struct {
	*host.Snapshot
	// Controllers returns the file's controllers that answered and that stay, as they are now.
	Controllers func() []*host.Snapshot
	// Stored returns the cluster's stored settings as the run found them, or nil if they are unknown.
	Stored func() *Stored
}

// The kinds of install, as the note of an unfinished one names them.
const (
	Init = "init"
	Join = "join"
)

// A host keeps a note of the flags that nodectl gave it. Without the note, removing a flag
// from the file would not remove it from the host, even if it stops the service.
const (
	writtenFlags      = "/var/lib/nodectl/flags"
	environmentDropIn = "nodectl-environment.conf"
)

// DroppedFlags returns the flags that nodectl wrote and that are no longer declared.
func (b Base) DroppedFlags(declared []string) []string {
	return slices.DeleteFunc(strings.Fields(b.Report["written"]), func(name string) bool { return slices.Contains(declared, name) })
}

// NoteFlags returns the edit that updates the note of nodectl's flags.
func (b Base) NoteFlags(declared []string) []string {
	if text := strings.Join(declared, "\n"); text != b.Report["written"] {
		return []string{writtenFlags, b.Report["written"], text}
	}
	return nil
}

// OwnEnvironment returns the variables that nodectl has given a service.
func OwnEnvironment(service host.Unit) map[string]string {
	own := slices.DeleteFunc(slices.Clone(service.Units), func(f systemd.File) bool { return path.Base(f.Path) != environmentDropIn })
	return systemd.Service{Units: own}.Environment()
}

// EnvironmentDrift returns the declared variables that differ, and those that nodectl wrote and the file no longer has.
func (b Base) EnvironmentDrift(service host.Unit) []plan.Setting {
	have, names := service.Environment(), OwnEnvironment(service)
	env := b.Env()
	maps.Copy(names, env)
	var drift []plan.Setting
	for _, name := range slices.Sorted(maps.Keys(names)) {
		want, declared := env[name]
		if value, found := have[name]; !declared || !found || value != want {
			drift = append(drift, plan.Setting{Name: "environment " + name, Old: value, New: want, Secret: true})
		}
	}
	return drift
}

// EnvironmentText returns the drop-in for the file's variables, or nothing if there are none.
func (b Base) EnvironmentText() string {
	if len(b.Environment) == 0 {
		return ""
	}
	text := systemd.EnvironmentDropIn(b.Env())
	if direct := b.Direct(); len(direct) > 0 {
		text += directNote + strings.Join(direct, ",") + "\n"
	}
	return text
}

// InstallState reads the note that an install keeps on the host until it is done.
func InstallState(unfinished string, member bool) plan.State {
	switch {
	case unfinished == Init:
		return plan.HalfInitialised
	case unfinished != "":
		return plan.HalfJoined
	case member:
		return plan.Member
	}
	return plan.Empty
}

// InspectService notes how a member's service differs from the file, apart from its flags.
func (b Base) InspectService(service host.Unit) {
	facts := b.Facts
	facts.Settings = append(facts.Settings, b.EnvironmentDrift(service)...)
	facts.Down = !service.Running || b.Report.Has("restarting")
	switch {
	case b.Report.Has("restarting"):
		facts.Settings = append(facts.Settings, plan.Setting{Name: "an earlier restart didn't finish"})
	case !service.Running:
		facts.StoppedService = service.Name
	}
}

// CheckRole blocks a host that was installed in another role than the file gives it.
func (b Base) CheckRole(installed config.Role) {
	if installed != b.Role {
		b.Facts.Block(plan.BlocksApply, fmt.Errorf("installed as %s, but the file says %s: correct `role`", installed, b.Role))
	}
}

// CheckVolumes blocks a wipe that would delete a local volume together with the kubelet's directory.
func (b Base) CheckVolumes() {
	if dir, found := b.Report["volume-inside"]; found {
		b.Facts.Block(plan.BlocksWipe, fmt.Errorf("the local volume %s is inside the kubelet's directory, which a wipe empties: move the volume first", dir))
	}
}
