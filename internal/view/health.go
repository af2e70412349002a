package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// Health is how the cluster as a whole is doing.
type Health struct {
	// OK is set if nothing needs attention, and everything could be checked.
	OK            bool          `json:"ok"`
	ServerVersion string        `json:"serverVersion,omitempty"`
	EtcdMembers   []etcdMember  `json:"etcdMembers,omitempty"`
	Problems      []jsonMessage `json:"problems"`
}

type etcdMember struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Healthy bool   `json:"healthy"`
}

// RowHealth is a row's typed fields. One that is unknown, or doesn't apply, is left out.
type RowHealth struct {
	Reachable    *bool             `json:"reachable,omitempty"`
	NodeReady    *bool             `json:"nodeReady,omitempty"`
	CordonedBy   plan.CordonReason `json:"cordonedBy,omitempty"`
	MinorsBehind *int              `json:"minorsBehind,omitempty"`
	WantsReboot  *bool             `json:"wantsReboot,omitempty"`
	// CertificatesExpire and CAExpires are the first expiry of a controller's certificates and of its CAs.
	CertificatesExpire time.Time   `json:"certificatesExpire,omitzero"`
	CAExpires          time.Time   `json:"caExpires,omitzero"`
	Disks              []plan.Disk `json:"disks,omitempty"`
	Etcd               *rowEtcd    `json:"etcd,omitempty"`

	controller bool
}

type rowEtcd struct {
	// State is leader, follower, "no leader", down or unknown.
	State      string   `json:"state"`
	SizeBytes  int64    `json:"sizeBytes,omitempty"`
	QuotaBytes int64    `json:"quotaBytes,omitempty"`
	Alarms     []string `json:"alarms,omitempty"`
}

// NewStatus describes the fleet of a plan, and its health.
func NewStatus(cluster *config.Cluster, p *plan.Plan, snapshot plan.Snapshot) *Status {
	problems := plan.Assess(p, snapshot)
	return &Status{Fleet: Fleet(p, snapshot), Manifests: ManifestDrift(p), Health: &Health{
		OK: len(problems)+len(p.Failures) == 0, ServerVersion: snapshot.ServerVersion,
		EtcdMembers: convert(snapshot.EtcdMembers(cluster), func(m plan.EtcdMember) etcdMember { return etcdMember{m.Name, m.Address, m.Healthy} }),
		Problems:    convert(problems, func(n plan.Notice) jsonMessage { return jsonMessage{Subject: n.Subject, Message: n.Message} }),
	}}
}

// rowHealth takes a host that may be nil, as may the Node inside node.
func rowHealth(host *plan.Host, node *plan.Node, snapshot plan.Snapshot) (row RowHealth) {
	if node.Node != nil {
		row.NodeReady, row.CordonedBy, row.MinorsBehind = new(plan.Ready(node.Node)), plan.Cordon(node.Node), plan.MinorsBehind(node.Node, snapshot.ServerVersion)
	}
	if host == nil || host.Facts == nil {
		return row
	}
	if row.Reachable = new(host.Facts.Known()); !*row.Reachable {
		return row
	}
	first := func(kind plan.CertificateKind) time.Time {
		return append(host.Facts.Certificates.Of(kind), plan.Certificate{})[0].Expires.UTC()
	}
	row.controller = host.RunsControlPlane()
	row.CertificatesExpire, row.CAExpires = first(plan.ControlPlaneCertificate), first(plan.Authority)
	if health := snapshot.Health[host.Host]; health != nil {
		if row.Disks, row.WantsReboot = health.Disks, health.WantsReboot; health.Etcd != nil {
			row.Etcd = &rowEtcd{etcdState(health.Etcd), health.Etcd.Size, health.Etcd.Quota, health.Etcd.Alarms}
		}
	}
	return row
}

func etcdState(etcd *plan.EtcdStatus) string {
	switch {
	case etcd.State == plan.PartUnknown:
		return "unknown"
	case etcd.State != plan.PartWorking:
		return "down"
	case etcd.Leader == "":
		return "no leader"
	case etcd.Leader == etcd.ID:
		return "leader"
	}
	return "follower"
}

// controllers writes a table of the control plane, if any of its hosts answered.
func (p *page) controllers(fleet []FleetRow) {
	date := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.Format(time.DateOnly)
	}
	table := [][]string{{"CONTROLLER", "ETCD", "DATABASE", "DISK", "CERTS EXPIRE", "CA EXPIRES"}}
	for _, row := range fleet {
		if !row.controller {
			continue
		}
		etcd, size, disk := cmp.Or(row.Etcd, &rowEtcd{}), "", ""
		if etcd.SizeBytes > 0 {
			size = plan.Bytes(etcd.SizeBytes)
		}
		if len(row.Disks) > 0 {
			disk = fmt.Sprint(slices.MaxFunc(row.Disks, func(a, b plan.Disk) int { return a.UsedPercent - b.UsedPercent }).UsedPercent, "%")
		}
		table = append(table, []string{row.Host, etcd.State, size, disk, date(row.CertificatesExpire), date(row.CAExpires)})
	}
	if len(table) > 1 {
		p.gap()
		p.table(table, []string{"DATABASE", "DISK"}, func(string) color { return plain })
	}
}

// Problems writes what needs attention.
func (s Style) Problems(to io.Writer, health *Health) error {
	out := &page{Style: s}
	for _, f := range foldBy(health.Problems, func(m jsonMessage) (string, string) { return m.Subject, m.Message }) {
		out.paragraph(yellow, "Warning: ", subjects(f.names)+f.text)
	}
	return out.flush(to)
}

// Facts returns a host's facts as JSON, for a report. It names each field, so that no new one brings a secret along.
func Facts(facts *plan.Facts) string {
	type certificate struct {
		Name     string    `json:"name"`
		Expires  time.Time `json:"expires,omitzero"`
		External string    `json:"external,omitempty"`
	}
	text, _ := json.MarshalIndent(struct { // These types can always be written.
		NodeName     string        `json:"nodeName"`
		Distro       string        `json:"distribution,omitempty"`
		Version      string        `json:"version,omitempty"`
		Controller   bool          `json:"controller"`
		Member       bool          `json:"member"`
		Addresses    []string      `json:"addresses,omitempty"`
		APIServer    string        `json:"apiServer,omitempty"`
		Clock        time.Time     `json:"clock,omitzero"`
		Differing    []string      `json:"differingSettings"`
		Certificates []certificate `json:"certificates"`
	}{
		facts.NodeName, facts.Distro, cmp.Or(facts.Version, facts.ControlPlaneVersion), facts.Controller, facts.State == plan.Member,
		facts.Addresses, facts.APIServer, facts.Clock.UTC(),
		convert(facts.Settings, func(s plan.Setting) string { return s.Name }),
		convert(facts.Certificates, func(c plan.Certificate) certificate { return certificate{c.Name, c.Expires, c.External} }),
	}, "", "  ")
	return string(text) + "\n"
}
