package fleet

import (
	"context"

	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/redact"
)

// Facts returns what the latest probe found.
func (h *Host) Facts() *plan.Facts { return h.latest.Load().Facts }

// Health asks the host's services how they are doing, and if asked whether the system wants a reboot.
// Secrets are taken out of what they say.
func (h *Host) Health(ctx context.Context, askReboot bool) *plan.Health {
	found := h.latest.Load()
	api, _ := h.API()
	health := found.etcd().Health(ctx, found.layout(), api.Local, askReboot)
	parts := []*plan.Part{&health.Service, health.API}
	if health.Etcd != nil {
		parts = append(parts, &health.Etcd.Part)
	}
	for _, part := range parts {
		if part != nil && part.Detail != "" {
			part.Detail = redact.New(h.fleet.cluster).Text(part.Detail)
		}
	}
	return health
}

// Collect returns the host's versions, settings and latest logs by file name. The caller must take secrets out of them.
func (h *Host) Collect(ctx context.Context) (map[string]string, error) {
	found := h.latest.Load()
	return found.Collect(ctx, found.layout())
}

func (s *state) layout() host.Layout {
	if s.distro == nil || s.Facts.State == plan.Empty {
		return host.Layout{Dirs: []string{"/var/lib/kubelet"}, LogScript: "part_log() { :; }\n"}
	}
	return s.distro.Layout()
}
