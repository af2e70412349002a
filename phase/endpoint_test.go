package phase_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestBalancersChangeBeforeAJoinAndAfterARemoval(t *testing.T) {
	simulate(t, "a controller is replaced", func(t *testing.T) {
		w, _ := running(t, "v1.34.3", "c1", "w1")
		w.machines["c2"] = &machine{}
		cluster := file(t, "v1.34.3", "c1", "c2", "w1")
		cluster.Kubeadm.Endpoint, cluster.Hosts[0].Reset = config.LocalEndpoint, true
		snapshot := w.observe(cluster, plan.Options{})
		for host, facts := range snapshot.Hosts {
			if facts.Endpoint.API = host.Name + ":6443"; facts.State == plan.Member {
				facts.Endpoint.Services = plan.EndpointServices{Balancer: true, Servers: []string{"c1:6443"}}
			}
		}
		require.Empty(t, w.execute(t.Context(), plan.Build(cluster, snapshot, plan.Options{})).Failures)
		order := []string{"endpoint w1", "join c2", "wipe c1", "endpoint w1"}
		require.Equal(t, order, slices.DeleteFunc(w.events, func(event string) bool { return !slices.Contains(order, event) }))
	})
}
