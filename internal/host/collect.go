package host

import (
	"context"
	"strings"

	"github.com/nodectl/nodectl/internal/remote"
)

// reportedLines is how much of each log a report holds.
const reportedLines = "1000"

// ControlPlaneParts names the programs of a control plane.
func ControlPlaneParts() []string {
	return []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}
}

// Collect returns the host's versions, settings and latest logs by file name, in one session.
func (s *Snapshot) Collect(ctx context.Context, layout Layout) (map[string]string, error) {
	vars := Vars{"units": "kubelet.service containerd.service nodectl-haproxy.service nodectl-keepalived.service " + layout.Unit, "parts": "", "lines": reportedLines}
	if s.Facts.Controller {
		vars["parts"] = strings.Join(ControlPlaneParts(), " ")
	}
	report, err := s.report(ctx, remote.Command{Script: layout.LogScript + script("collect"), Vars: vars, Args: layout.Settings})
	files := map[string]string{}
	for section, text := range report {
		if name, isFile := strings.CutPrefix(section, "file "); isFile && text != "" {
			files[name] = text
		}
	}
	return files, err
}
