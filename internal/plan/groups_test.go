package plan_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// overlapping returns a file whose groups each give a label to every Node. Each Node also has a group of its own.
func overlapping(t require.TestingT, groups, nodes int) (*config.Cluster, plan.Snapshot) {
	var file strings.Builder
	file.WriteString("metadata: {name: site}\nspec:\n  groups:\n")
	for i := range groups {
		fmt.Fprintf(&file, "    - {name: g%d, selector: pool=all, labels: [k%[1]d=v]}\n", i)
	}
	var all []*corev1.Node
	for i := range nodes {
		fmt.Fprintf(&file, "    - {name: n%d, nodes: [n%[1]d], labels: [slot=s%[1]d]}\n", i)
		all = append(all, node(fmt.Sprint("n", i), "pool=all"))
	}
	cluster := load(t, file.String())
	return cluster, observe(cluster, all)
}

// Memory stands in for time, which a busy machine would make uncertain.
func TestPlanningOverlappingGroupsIsLinear(t *testing.T) {
	allocated := func(groups int) float64 {
		cluster, snapshot := overlapping(t, groups, 10)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		p := plan.Build(cluster, snapshot, plan.Options{})
		runtime.ReadMemStats(&after)
		require.Len(t, p.Nodes[0].Changes, groups+1)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	require.Less(t, allocated(1000)/allocated(100), 20.0)
}

func BenchmarkOverlappingGroups(b *testing.B) {
	for _, groups := range []int{100, 1000} {
		cluster, snapshot := overlapping(b, groups, 1000)
		b.Run(fmt.Sprint(groups), func(b *testing.B) {
			for b.Loop() {
				plan.Build(cluster, snapshot, plan.Options{})
			}
		})
	}
}
