// Package endpoint runs the services that lead to the API where there is no outside balancer: haproxy on
// each host, or keepalived on the controllers. Both have units and files of nodectl's own.
package endpoint

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

//go:embed scripts
var scripts embed.FS

// Probe returns this package's part of a host's probe.
func Probe(h *host.Host) remote.Command {
	vars := host.Vars{"virtual_ip": h.Cluster.VirtualIP(), "balancer_port": ""}
	if h.Cluster.Endpoint() == config.LocalEndpoint {
		vars["balancer_port"] = fmt.Sprintf("%04X", netip.MustParseAddrPort(config.LocalEndpoint).Port())
	}
	return remote.Command{Script: host.Script(scripts, "probe"), Vars: vars}
}

// Inspect fills in the facts about the host's services. A new host's address must have been chosen.
func Inspect(s *host.Snapshot) {
	facts := &s.Facts.Endpoint
	if port, hasNoAddress := strings.CutPrefix(facts.API, ":"); hasNoAddress {
		facts.API = newServer(s, port)
	}
	facts.PortInUse, facts.VirtualIPAnswers = s.Report.Has("balancer-port-in-use"), s.Report.Has("virtual-ip-answers")
	if json.Unmarshal([]byte(s.Report["endpoint"]), &facts.Services) != nil {
		facts.Services = plan.EndpointServices{} // Any files are then drift, and are written again or removed.
	}
	_, facts.Network = interfaceOf(s, facts.API)
	device, _ := interfaceOf(s, facts.Services.Own)
	facts.Drift = nil
	for _, wanted := range render(facts.Services, device) {
		facts.Drift = append(facts.Drift, wanted.drift(s.Report)...)
	}
}

// newServer returns where a new controller's API server will be, or nothing if that isn't known.
// One that is given no address takes that of the default route.
func newServer(s *host.Snapshot, port string) string {
	given, _ := netip.ParseAddr(s.ClusterAddress()) // It may be empty.
	if address := cmp.Or(given, s.Facts.Network.Usual, s.Facts.Network.Routed); address.IsValid() {
		return net.JoinHostPort(address.String(), port)
	}
	return ""
}

func (s service) drift(report host.Report) (drift []plan.Setting) {
	for _, file := range [][2]string{{s.configPath(), s.config}, {s.unitPath(), s.unit}} {
		if path, want := file[0], file[1]; report["file "+path] != want {
			drift = append(drift, plan.Setting{Name: "file " + path, Old: report["file "+path], New: want})
		}
	}
	if s.unit != "" && !report.Has("active "+s.program) {
		drift = append(drift, plan.Setting{Name: "start " + s.unitName() + ", which is not running"})
	}
	if s.unit != "" && !report.Has("enabled "+s.program) {
		drift = append(drift, plan.Setting{Name: "enable " + s.unitName() + ", which wouldn't start at boot"})
	}
	return drift
}

// interfaceOf returns the interface that has a server's address, and its subnet.
func interfaceOf(s *host.Snapshot, server string) (device string, network netip.Prefix) {
	for _, own := range s.Facts.Network.Own {
		if own.Addr() == addressOf(server) {
			return own.Device, own.Masked()
		}
	}
	return "", netip.Prefix{}
}

// Set gives the host the step's services, and removes the others. It installs the packages that they need.
func Set(ctx context.Context, s *host.Snapshot, step plan.SetEndpoint) error {
	vars := host.Vars{"note": "", "dropped_ips": "", "own_api": step.To.Own, "virtual_apis": ""}
	if !step.To.None() {
		note, err := json.Marshal(step.To)
		if err != nil {
			return err
		}
		vars["note"] = string(note)
	}
	if s.Facts.State == plan.Member {
		vars["dropped_ips"] = strings.Join(step.DroppedIPs(), " ")
		_, port, _ := net.SplitHostPort(step.To.Own) // Only a host with a virtual IP has it.
		for _, address := range step.To.VirtualIPs {
			vars["virtual_apis"] += net.JoinHostPort(address, port) + " "
		}
	}
	vars["endpoint_name"], _, _ = net.SplitHostPort(s.Cluster.Endpoint()) // The file may have none.
	device, _ := interfaceOf(s, step.To.Own)
	for _, wanted := range render(step.To, device) {
		vars[wanted.program+"_config"], vars[wanted.program+"_unit"] = wanted.config, wanted.unit
	}
	_, err := s.Change(ctx, remote.Command{Script: host.Script(scripts, "set"), Vars: vars})
	return err
}
