package host

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

var (
	diskLine    = regexp.MustCompile(`(?m)^ *(\d+)% +(\d*)[%-] +(\d+) +(.+)$`)
	failedCheck = regexp.MustCompile(`(?m)^\[-\](\S+)`)
	etcdAlarm   = regexp.MustCompile(`alarm:(\w+)`)
)

// Layout says where a distribution keeps what tells how it is doing.
type Layout struct {
	// Unit is its service. It is empty for a distribution that nodectl doesn't know.
	Unit string
	// Dirs hold its data.
	Dirs []string
	// LogScript defines the shell function `part_log PART`, which prints the latest log of a part of the control plane.
	LogScript string
	// Settings are files for a report. None may be a key or a kubeconfig.
	Settings []string
}

// Health asks the host's services how they are doing, in one session. api is the API server's address on this host, if it has one.
// askReboot also asks whether the system wants a reboot, which can take seconds.
func (e Etcd) Health(ctx context.Context, layout Layout, api string, askReboot bool) *plan.Health {
	vars := Vars{"ask_reboot": Bool(askReboot), "unit": layout.Unit, "api": api, "etcd": localEtcd, "etcd_ca": "", "etcd_pair": e.Access.ClientPair}
	if e.Facts.Controller && !e.Access.External {
		vars["etcd_ca"] = e.Access.CA
	}
	report, err := e.report(ctx, remote.Command{Script: layout.LogScript + script("health"), Vars: vars, Args: append([]string{"/"}, layout.Dirs...)})
	if err != nil {
		return &plan.Health{Err: err}
	}
	return report.health(layout.Unit)
}

// report runs a script that answers in sections, as the probe does.
func (h *Host) report(ctx context.Context, command remote.Command) (Report, error) {
	command.Vars["boundary"], command.Vars["wants"] = rand.Text(), ""
	reply, err := h.Link.Run(ctx, command)
	if err != nil {
		return nil, err
	}
	return parseReport(string(reply), command.Vars["boundary"])
}

func (r Report) health(unit string) *plan.Health {
	health := &plan.Health{Service: plan.Part{Name: unit, Detail: strings.TrimSpace(r["service-log"])}}
	health.Boot = parseBoot(r["boot"])
	health.WantsReboot = map[string]*bool{"yes": new(true), "no": new(false)}[r["reboot"]]
	if r.Has("service") {
		health.Service.State = plan.PartWorking
	} else if r.Has("service-log") {
		health.Service.State = plan.PartStopped
	}
	for _, match := range diskLine.FindAllStringSubmatch(r["disks"], -1) {
		space, _ := strconv.Atoi(match[1]) // The pattern has checked the numbers. A disk that counts no inodes has none here.
		inodes, _ := strconv.Atoi(match[2])
		free, _ := strconv.ParseInt(match[3], 10, 64)
		if inodes == 100 {
			free = 0
		}
		if !slices.ContainsFunc(health.Disks, func(d plan.Disk) bool { return d.Mount == match[4] }) {
			health.Disks = append(health.Disks, plan.Disk{Mount: match[4], UsedPercent: max(space, inodes), FreeBytes: free})
		}
	}
	if r.Has("api") {
		health.API = r.apiServer()
	}
	if r.Has("etcd") {
		health.Etcd = r.etcdStatus()
	}
	return health
}

// asked reads how a request to a part ended, from curl's exit code. The reply is empty unless the part answered.
func (r Report) asked(section, name string) (part plan.Part, reply string) {
	code, text, _ := strings.Cut(r[section], " ")
	switch code {
	case "0":
		return plan.Part{Name: name, State: plan.PartWorking}, text
	case "7": // Nothing listens.
		return plan.Part{Name: name, State: plan.PartStopped, Detail: strings.TrimSpace(r[section+"-log"])}, ""
	case "28", "35", "52", "55", "56", "60": // It timed out, or the connection or TLS failed.
		return plan.Part{Name: name, State: plan.PartFailing, Detail: firstLine(text)}, ""
	}
	return plan.Part{Name: name, Detail: firstLine(text)}, ""
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func (r Report) apiServer() *plan.Part {
	part, reply := r.asked("api", "the API server")
	var failed []string
	for _, match := range failedCheck.FindAllStringSubmatch(reply, -1) {
		failed = append(failed, match[1])
	}
	if len(failed) > 0 {
		part.State, part.Detail = plan.PartFailing, "these checks fail: "+strings.Join(failed, ", ")
	} else if part.State == plan.PartWorking && reply != "ok" { // It doesn't tell those who haven't logged in.
		part.State = plan.PartUnknown
	}
	return &part
}

func (r Report) etcdStatus() *plan.EtcdStatus {
	part, reply := r.asked("etcd", "etcd")
	status := &plan.EtcdStatus{Part: part}
	if part.State != plan.PartWorking {
		return status
	}
	var own struct {
		Header struct {
			ID string `json:"member_id"`
		}
		Leader string
		Index  uint64 `json:"raftIndex,string"`
		Size   int64  `json:"dbSize,string"`
		Quota  int64  `json:"dbSizeQuota,string"`
		Errors []string
	}
	if json.Unmarshal([]byte(reply), &own) != nil || own.Header.ID == "" {
		status.State, status.Detail = plan.PartFailing, firstLine(reply)
		return status
	}
	status.ID, status.Leader, status.Index, status.Size, status.Quota = own.Header.ID, own.Leader, own.Index, own.Size, own.Quota
	for _, text := range own.Errors {
		if alarm := Capture(etcdAlarm, text); alarm != "" {
			status.Alarms = append(status.Alarms, alarm)
		}
	}
	var list struct{ Members []etcdMember }
	_, reply = r.asked("etcd-members", "etcd")
	_ = json.Unmarshal([]byte(reply), &list) // An empty list says that the members are unknown.
	for _, member := range list.Members {
		status.Members = append(status.Members, plan.EtcdMember{ID: member.ID, Name: member.Name, Address: member.address()})
	}
	return status
}
