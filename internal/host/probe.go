package host

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// Snapshot is a host as one probe found it. It doesn't change once it has been inspected.
type Snapshot struct {
	*Host
	Report Report
	Facts  *plan.Facts
	// NodeIP is the address that a member's kubelet was given, if any.
	NodeIP string
}

// Probe reads the host in one session. It runs the given parts in order, between its own first and last part.
func (h *Host) Probe(ctx context.Context, parts []remote.Command) (*Snapshot, error) {
	boundary, provisions := rand.Text(), h.Cluster.Provisions()
	probe := remote.Command{Script: script("probe"), Vars: Vars{"boundary": boundary, "wants": h.Cluster.Distro()}}
	for want, wanted := range map[string]bool{"wait": h.holder != "", "admin": h.Role.IsController(), "provision": provisions,
		"registries": len(h.Registries) > 0, "images": len(h.Images) > 0} {
		if wanted {
			probe.Vars["wants"] += " " + want
		}
	}
	for _, part := range parts {
		probe.Script += part.Script
		maps.Copy(probe.Vars, part.Vars)
	}
	probe.Script += script("probe-end")
	for _, file := range h.Files {
		probe.Args = append(probe.Args, file.Dst, originNote(file))
	}
	reply, err := h.Link.Run(ctx, probe)
	if err != nil {
		return nil, err
	}
	report, err := parseReport(string(reply), boundary)
	if err != nil {
		return nil, err
	}
	report.dropVirtualIPs()
	h.rememberGeneration(report["generation"])
	s := &Snapshot{Host: h, Report: report, Facts: &plan.Facts{MachineID: report["machine-id"], NodeName: report["hostname"], InstallNote: report["install-keys"]}}
	switch {
	case !provisions && report.Has("clock"):
		return s, s.readClock()
	case !provisions:
		return s, nil
	case !report.Has("systemd"):
		return nil, errors.New("the host doesn't run systemd, which provisioning needs")
	}
	return s, s.inspectSystem()
}
