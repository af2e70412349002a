package phase_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// A network plugin's operator defines a kind some time after it starts, and no Node is Ready until an object of that kind exists.
func TestALateObjectIsAppliedWhileNodesWaitForIt(t *testing.T) {
	simulate(t, "new cluster", func(t *testing.T) {
		w, cluster, start := newWorld(), file(t, newVersion, "c0", "w0"), time.Now()
		w.machines["c0"], w.machines["w0"] = &machine{neverReady: true}, &machine{neverReady: true}
		var lastTry time.Time
		w.fault = func(event string) error {
			if event == "apply manifest" && time.Since(start) < 40*time.Second {
				assert.True(t, lastTry.IsZero() || time.Since(lastTry) < time.Second, "a kind is noticed within a second")
				lastTry = time.Now()
				return fmt.Errorf("%w: no such kind", plan.ErrNotYet)
			}
			return nil
		}
		w.check = func(string) {
			for _, m := range w.machines {
				m.neverReady = !slices.Contains(w.events, "apply manifest")
			}
		}
		snapshot := w.observe(cluster, plan.Options{})
		installation := config.Document{"apiVersion": "example.com/v1", "kind": "Installation", "metadata": config.Document{"name": "default"}}
		snapshot.Manifests = []plan.Manifest{plan.NewManifest(config.Manifest{Object: installation})}
		outcome := w.execute(t.Context(), plan.Build(cluster, snapshot, plan.Options{}))
		require.Empty(t, outcome.Failures)
		require.True(t, outcome.Done["manifest installation/default"])
		require.Less(t, slices.Index(w.events, "join w0"), slices.Index(w.events, "apply manifest"), "the run went on meanwhile: %s", w.events)
	})
}
