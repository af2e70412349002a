package host

import (
	"context"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// CRI says where a host's containerd serves the kubelet. Unit is the service that runs it.
type CRI struct{ Unit, Socket string }

// WaitingUnits returns the units that have yet to restart with files that are already on the host.
func (s *Snapshot) WaitingUnits() []string { return strings.Fields(s.Report["waiting-units"]) }

// RestartUnits removes files of containerd's, and restarts the units whose files have changed.
// cri is zero unless containerd has a unit of its own. On a member, a failure undoes the whole restart.
func (s *Snapshot) RestartUnits(ctx context.Context, cri CRI, remove []string) error {
	_, err := s.Change(ctx, remote.Command{Script: script("units"), Args: remove, Vars: Vars{
		"member": Bool(s.Facts.State == plan.Member), "runtime_unit": cri.Unit, "socket": cri.Socket,
	}})
	return err
}

// RemoveRuntimeFiles removes files of containerd's and applies [Edits] to others. It restarts nothing.
func (s *Snapshot) RemoveRuntimeFiles(ctx context.Context, remove, edits []string) error {
	if len(remove)+len(edits) == 0 {
		return nil
	}
	_, err := s.Change(ctx, remote.Command{Script: script("forget-registries"), Args: edits, Vars: Vars{"own_files": strings.Join(remove, "\n")}})
	return err
}

// AwaitCRI waits until containerd serves the kubelet.
func (s *Snapshot) AwaitCRI(ctx context.Context, cri CRI) error {
	_, err := s.Exec(ctx, remote.Command{Script: script("lib") + script("containerd") + `await_cri "$unit" "$socket"`, Vars: Vars{"unit": cri.Unit, "socket": cri.Socket}})
	return err
}

// InspectUnits makes the stale files that name a unit part of a member's restart, and lists those units in the facts.
// own are the units of Kubernetes itself. They restart only together with the rest of it.
func (s *Snapshot) InspectUnits(own ...string) {
	facts := s.Facts
	facts.Units = slices.DeleteFunc(s.WaitingUnits(), func(unit string) bool { return slices.Contains(own, unit) })
	for i := range facts.StaleFiles {
		upload := &facts.StaleFiles[i]
		if upload.Restart == "" {
			continue
		}
		if !slices.Contains(own, upload.Restart) {
			upload.UnitOnly, facts.Units = !upload.Restarts, append(facts.Units, upload.Restart)
		}
		upload.Restarts = facts.State == plan.Member
	}
	slices.Sort(facts.Units)
	facts.Units = slices.Compact(facts.Units)
}
