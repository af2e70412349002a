package distro

import (
	"fmt"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// A path under `files` that nodectl also edits would be changed back and forth on every run.
// These checks block such a host, but only if the two would really undo each other.

// CheckEditedFile blocks the host if `files` has a path that nodectl keeps other settings in. instead names the field to use.
// settings says that the cluster file has such settings, and drift that the host differs from them.
func (b Base) CheckEditedFile(path, instead string, settings, drift bool) {
	if b.Declares(path) && (b.Facts.State != plan.Member || drift || settings && b.stale(path)) {
		b.Facts.Block(plan.BlocksApply, host.EditConflict(path, instead))
	}
}

// CheckFlagsFile is CheckEditedFile for the file that holds the kubelet's flags, and so its labels and taints.
func (b Base) CheckFlagsFile(path string, settings, drift bool) {
	b.CheckEditedFile(path, host.FlagFields, settings, drift)
	if !b.Declares(path) {
		return
	}
	// The planner reports FlagsErr only if the host has `install` keys, or flags to change.
	rules, _ := b.Cluster.RulesFor(b.Host.Host, nil) // The planner reports this error too.
	missing := func(entry config.Entry) bool {
		value, found := b.Facts.Flags[entry.Key]
		return !found || value != entry.Value
	}
	if b.stale(path) || len(rules.Install) == 0 || slices.ContainsFunc(rules.Install, missing) {
		b.Facts.FlagsErr = host.EditConflict(path, host.FlagFields)
	}
}

// CheckOwnFiles blocks the host if nodectl can't write one of these services' own files: the drop-in for
// `environment`, because `files` has it too, or the unit, because it is masked.
func (b Base) CheckOwnFiles(units ...string) {
	for _, unit := range units {
		b.CheckEditedFile("/etc/systemd/system/"+unit+".d/"+environmentDropIn, "`environment`", true, true)
		if b.Report.Has("masked " + unit) {
			b.Facts.Block(plan.BlocksInstall, fmt.Errorf("%s is masked: run `systemctl unmask %[1]s` on the host", unit))
		}
	}
}

func (b Base) stale(path string) bool {
	return slices.ContainsFunc(b.Facts.StaleFiles, func(file plan.Upload) bool { return file.Dst == path })
}
