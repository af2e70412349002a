package phase_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

// Renew takes a machine that is down for one whose certificates have expired.
func (h simHost) Renew(ctx context.Context, job distro.Renewal) (time.Time, error) {
	verb := "renew"
	if job.NoWait {
		verb = "replace"
	} else if job.Token != nil {
		verb = "bootstrap"
	}
	return time.Time{}, h.do(ctx, verb, func() { h.machine().down = false }, nil)
}

func (w *world) RefreshController(*config.Host) error { return nil }

// planExpired plans as if the certificates of these hosts had expired. Without a quorum, the Nodes are unknown.
func (w *world) planExpired(cluster *config.Cluster, names ...string) *plan.Plan {
	for _, name := range names {
		w.machines[name].down = true
	}
	snapshot := w.observe(cluster, plan.Options{})
	for host, facts := range snapshot.Hosts {
		if kind := plan.KubeletCertificate; slices.Contains(names, host.Name) {
			if facts.Controller {
				kind = plan.ControlPlaneCertificate
			}
			facts.Clock, facts.Certificates = time.Now(), plan.Certificates{{Name: "old", Kind: kind}}
		}
	}
	if !w.hasQuorum() {
		snapshot.Nodes, snapshot.NodesErr = nil, errInjected
	}
	return plan.Build(cluster, snapshot, plan.Options{})
}

func TestRenewal(t *testing.T) {
	simulate(t, "all controllers get certificates before any is awaited", func(t *testing.T) {
		w, cluster := running(t, newVersion, "c1", "c2", "c3", "w1")
		require.Empty(t, w.execute(t.Context(), w.planExpired(cluster, "c1", "c2", "c3", "w1")).Failures)
		require.Equal(t, []string{"replace c1", "replace c2", "replace c3", "renew c1", "back c1", "renew c2", "back c2", "renew c3", "back c3"}, w.events)
	})
	simulate(t, "a controller that fails stops the others", func(t *testing.T) {
		w, cluster := running(t, newVersion, "c1", "c2", "c3")
		w.failOn("renew c1")
		require.False(t, w.execute(t.Context(), w.planExpired(cluster, "c1", "c2", "c3")).Completed)
		require.Equal(t, "replace", w.verbs("c2"))
	})
	simulate(t, "a kubelet's join token is revoked", func(t *testing.T) {
		w, cluster := running(t, newVersion, "c1", "w1")
		require.Empty(t, w.execute(t.Context(), w.planExpired(cluster, "w1")).Failures)
		require.Equal(t, "bootstrap back", w.verbs("w1"))
		require.Equal(t, []string{"c1"}, w.subjects("token"))
		require.Zero(t, w.tokens)
	})
}
