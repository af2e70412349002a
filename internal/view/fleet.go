package view

import (
	"cmp"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

// Status is the fleet's rows, or one Node's row and its keys.
type Status struct {
	Fleet  []FleetRow
	Health *Health
	Keys   []KeyRow
	// Manifests holds only the objects that are not as the file says.
	Manifests []ManifestRow
}

// FleetRow is a host, a Node, or the two together.
type FleetRow struct {
	Host    string   `json:"host,omitempty"`
	Node    string   `json:"node,omitempty"`
	Role    string   `json:"role,omitempty"`
	Groups  []string `json:"groups,omitempty"`
	Version string   `json:"version,omitempty"`
	Ready   string   `json:"ready,omitempty"`
	// Drift is "none" only if everything was compared and matches the file.
	Drift string `json:"drift"`
	RowHealth
}

// Fleet returns a row for each host, in the file's order, and then for each other Node.
func Fleet(p *plan.Plan, snapshot plan.Snapshot) []FleetRow {
	failed := map[string]bool{}
	for _, failure := range p.Failures {
		failed[failure.Subject] = true
	}
	nodes := make(map[string]*plan.Node, len(p.Nodes))
	for _, node := range p.Nodes {
		nodes[node.Name] = node
	}
	// A refused plan with no Nodes and nothing to do stopped before it compared anything.
	stopped := p.Partial || p.Refused && len(p.Nodes) == 0 && !p.Pending()
	var rows []FleetRow
	for _, host := range p.Hosts {
		node := &plan.Node{Host: host.Host}
		if host.Node != nil {
			node = cmp.Or(nodes[host.NodeName], node)
		}
		row := fleetRow(host, node, snapshot, failed)
		if stopped && !host.Blocked() {
			row.Drift = "unknown"
		}
		rows = append(rows, row)
	}
	for _, node := range p.Nodes {
		if node.Host == nil {
			rows = append(rows, fleetRow(nil, node, snapshot, failed))
		}
	}
	return rows
}

func fleetRow(host *plan.Host, node *plan.Node, snapshot plan.Snapshot, failed map[string]bool) FleetRow {
	row := FleetRow{Groups: node.Groups(), Drift: drift(host, node, failed), RowHealth: rowHealth(host, node, snapshot)}
	if node.Node != nil {
		row.Node, row.Role, row.Version = node.Name, strings.Join(plan.Roles(node.Node), ","), node.Status.NodeInfo.KubeletVersion
		row.Ready = map[corev1.ConditionStatus]string{corev1.ConditionTrue: "yes", corev1.ConditionFalse: "no"}[plan.ReadyCondition(node.Node).Status]
		if row.Ready = cmp.Or(row.Ready, "unknown"); node.Spec.Unschedulable {
			row.Ready += ",cordoned"
		}
	}
	if host != nil {
		row.Host, row.Role, row.Version = host.Name, cmp.Or(string(host.Role), row.Role), host.Running()
	}
	return row
}

// drift describes how a host and its Node differ from the file. The host may be nil, and so may the Node inside node.
func drift(host *plan.Host, node *plan.Node, failed map[string]bool) string {
	var parts []string
	count := func(n int, noun string) {
		if n > 0 {
			parts = append(parts, plan.Count(n, noun))
		}
	}
	switch {
	case host != nil && host.Facts != nil && !host.Facts.Known():
		return "unreachable"
	case host != nil && host.Blocked() && node.Node == nil:
		return "no Node"
	case host != nil && failed[plan.HostSubject(host.Host)] || node.Node != nil && failed[plan.NodeSubject(node.Name)]:
		parts = append(parts, "error")
	case !node.Covered():
		parts = append(parts, "not in file")
	case node.Compared() && plan.Gated(node.Node):
		parts = append(parts, "joining")
	}
	if node.RecordErr != nil {
		parts = append(parts, "unreadable record")
	}
	count(len(node.Withheld), "withheld key")
	count(len(node.Changes), "key")
	if host != nil {
		if action := host.Action(); action != "" {
			parts = append(parts, "to "+action)
		}
		if !host.Installs() {
			count(len(host.Flags), "flag")
			count(len(plan.Tasks[plan.Upload](host)), "file")
		}
	}
	count(len(node.Leftovers), "leftover")
	// A probed host with no Node, such as a controller without a kubelet, has nothing more to compare.
	if checked := node.Compared() || node.Node == nil && host.Facts.Known(); !checked && len(parts) == 0 {
		return "not checked"
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// Status writes the fleet and its controllers as tables, and then any keys.
func (s Style) Status(to io.Writer, status Status) error {
	out := &page{Style: s}
	table := [][]string{{"HOST", "NODE", "ROLE", "GROUPS", "VERSION", "READY", "DRIFT"}}
	for _, row := range status.Fleet {
		table = append(table, []string{row.Host, row.Node, row.Role, strings.Join(row.Groups, ","), row.Version, row.Ready, row.Drift})
	}
	out.table(table, []string{"GROUPS", "ROLE", "VERSION", "NODE"}, func(drift string) color {
		if drift == "none" {
			return green
		}
		return yellow
	})
	out.controllers(status.Fleet)
	out.keys(status.Keys)
	out.manifestDrift(status.Manifests)
	return out.flush(to)
}
