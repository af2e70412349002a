package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestAStoppedServiceFailsItsHost(t *testing.T) {
	build := func(edit func(*config.Host, *plan.Snapshot)) *plan.Plan {
		cluster := threeAndOne(t, "v1.34.3")
		observed, worker := running(cluster, "v1.34.3"), cluster.Hosts[3]
		observed.Hosts[worker].Down, observed.Hosts[worker].StoppedService = true, "kubelet.service"
		edit(worker, &observed)
		return plan.Build(cluster, observed, plan.Options{})
	}
	p := build(func(*config.Host, *plan.Snapshot) {})
	require.Contains(t, failures(p), "host w: plan: kubelet.service is not running")
	require.False(t, p.Refused || p.Hosts[3].Blocked(), "the rest of the file still applies")

	for name, edit := range map[string]func(*config.Host, *plan.Snapshot){
		"in maintenance": func(h *config.Host, _ *plan.Snapshot) { h.Maintenance = true },
		"about to leave": func(h *config.Host, _ *plan.Snapshot) { h.Reset = true },
		"the run starts it": func(h *config.Host, s *plan.Snapshot) {
			s.Hosts[h].Settings = []plan.Setting{{Name: "--max-pods"}}
		},
		"status has its own warning": func(_ *config.Host, s *plan.Snapshot) { s.Health = map[*config.Host]*plan.Health{} },
	} {
		require.Empty(t, build(edit).Failures, name)
	}
}
