package phase_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestRollouts(t *testing.T) {
	names := strings.Fields("c1 w0 w1 w2 w3 w4 w5 w6 w7 w8 w9")
	// upgrade allows three workers at a time, and notes which are cordoned together.
	upgrade := func(t *testing.T) (*world, *config.Cluster, *[][]string) {
		w, _ := running(t, oldVersion, names...)
		cluster, together := file(t, newVersion, names...), &[][]string{}
		cluster.Options.Concurrency.WorkerDisruptionPercent = 30
		w.check = func(string) {
			var cordoned []string
			for _, name := range names[1:] {
				if w.nodes[name].Spec.Unschedulable {
					cordoned = append(cordoned, name)
				}
			}
			*together = append(*together, cordoned)
		}
		return w, cluster, together
	}
	most := func(together [][]string) (n int) {
		for _, cordoned := range together {
			n = max(n, len(cordoned))
		}
		return n
	}
	simulate(t, "finish one zone before the next", func(t *testing.T) {
		w, cluster, together := upgrade(t)
		cluster.Options.Rollout.By = "zone"
		require.Contains(t, w.apply(cluster, plan.Options{}), "no worker has the label zone")
		for i, name := range names[1:9] {
			w.nodes[name].Labels["zone"] = fmt.Sprint(i % 2)
		}
		require.Empty(t, w.apply(cluster, plan.Options{}))
		var zones string
		for _, name := range w.subjects("upgrade") {
			zones += w.nodes[name].Labels["zone"] + ","
		}
		require.Equal(t, "0,0,0,0,1,1,1,1,,,", zones)
		require.Equal(t, 3, most(*together))
		for _, cordoned := range *together {
			for _, name := range cordoned {
				require.Equal(t, w.nodes[cordoned[0]].Labels["zone"], w.nodes[name].Labels["zone"])
			}
		}
	})
	simulate(t, "start with one worker alone", func(t *testing.T) {
		w, cluster, _ := upgrade(t)
		w.failOn("upgrade w0")
		require.NotEmpty(t, w.apply(cluster, plan.Options{}))
		require.Equal(t, []string{"c1", "w0"}, w.subjects("cordon"))
	})
	simulate(t, "count the workers that are down", func(t *testing.T) {
		w, cluster, together := upgrade(t)
		for _, name := range names[8:] {
			w.switchOff(name)
		}
		require.Contains(t, w.apply(cluster, plan.Options{}), "only 3 workers may be down at a time")
		require.Empty(t, w.events)
		w.machines["w7"].down, w.machines["w7"].silent, w.machines["w8"].down, w.machines["w8"].silent = false, false, false, false
		require.Contains(t, w.apply(cluster, plan.Options{}), "host w9: connect")
		require.Len(t, w.subjects("upgrade"), 9)
		require.Equal(t, 2, most(*together))
	})
}
