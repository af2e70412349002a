package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/plan"
)

// Status is the fleet's rows, or one Node's row and its keys.
type Status struct {
	Fleet []FleetRow
	Keys  []KeyRow
}

// FleetRow is a host, a Node, or the two together.
type FleetRow struct {
	Host    string   `json:"host,omitempty"`
	Node    string   `json:"node,omitempty"`
	Role    string   `json:"role,omitempty"`
	Groups  []string `json:"groups,omitempty"`
	Version string   `json:"version,omitempty"`
	Ready   string   `json:"ready,omitempty"`
	// Drift is "none" where all is as the file says.
	Drift string `json:"drift"`
}

// Fleet has a row for each host, in the file's order, and then for each other Node.
func Fleet(p *plan.Plan) []FleetRow {
	failed := map[string]bool{}
	for _, failure := range p.Failures {
		failed[failure.Subject] = true
	}
	nodes := make(map[string]*plan.Node, len(p.Nodes))
	for _, node := range p.Nodes {
		nodes[node.Name] = node
	}
	var rows []FleetRow
	for _, host := range p.Hosts {
		node := &plan.Node{Host: host.Host}
		if host.Node != nil {
			node = cmp.Or(nodes[host.NodeName], node)
		}
		rows = append(rows, fleetRow(host, node, failed))
	}
	for _, node := range p.Nodes {
		if node.Host == nil {
			rows = append(rows, fleetRow(nil, node, failed))
		}
	}
	return rows
}

func fleetRow(host *plan.Host, node *plan.Node, failed map[string]bool) FleetRow {
	row := FleetRow{Groups: node.Groups(), Drift: drift(host, node, failed)}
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
	}
	count(len(node.Changes), "key")
	if host != nil {
		if host.Action != plan.Keep {
			parts = append(parts, "to "+string(host.Action))
		}
		if !host.Action.Installs() {
			count(len(host.Flags), "flag")
			count(len(host.Uploads), "file")
		}
	}
	count(len(node.Leftovers), "leftover")
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// Status writes the fleet as a table, and then any keys.
func (s Style) Status(to io.Writer, status Status) error {
	out := &page{Style: s}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "HOST\tNODE\tROLE\tGROUPS\tVERSION\tREADY\tDRIFT") // A page takes all.
	for _, row := range status.Fleet {
		for _, cell := range []string{row.Host, row.Node, row.Role, strings.Join(row.Groups, ","), row.Version, row.Ready} {
			_, _ = io.WriteString(table, cmp.Or(Clean(cell), "-")+"\t")
		}
		c := yellow
		if row.Drift == "none" {
			c = green
		}
		_, _ = io.WriteString(table, s.paint(c, row.Drift)+"\n")
	}
	_ = table.Flush()
	out.keys(status.Keys)
	return out.flush(to)
}
