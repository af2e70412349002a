package phase

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/plan"
)

// A host's steps are sorted by phase, so one that the workflow runs out of that order would never get its turn.
func TestTheWorkflowRunsEachPhaseInOrder(t *testing.T) {
	next := plan.ConnectHooks
	for _, phase := range workflow() {
		if next <= plan.HooksAfter && phase.title == next.String() {
			next++
		}
	}
	require.Equal(t, plan.HooksAfter+1, next)
}
