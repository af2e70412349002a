//go:build linux

package smoke

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// planID returns the ID of the plan that a command line shows.
func (u *user) planID(args ...string) string {
	u.t.Helper()
	var doc struct{ Plan struct{ ID string } }
	require.NoError(u.t, json.Unmarshal([]byte(u.ok(append(args, "-o", "json")...).stdout), &doc))
	require.NotEmpty(u.t, doc.Plan.ID)
	return doc.Plan.ID
}

func TestOnlyTheReviewedPlanIsApproved(t *testing.T) {
	s := newServer(t, "a", "b")
	const file = `spec: {hosts: [{hostname: a, taints: ["k=%s:NoExecute"]}, {hostname: b}]}`
	s.write(file, "1")
	id := s.planID("plan")
	require.Contains(t, s.ok("plan").stdout, "Plan ID: "+id)
	require.Regexp(t, "(?s)^### nodectl plan\n\n```diff\n.*\n\\+ +taint k=1:NoExecute.*"+id+".*Needs consent", s.ok("plan", "-o", "markdown").stdout)

	s.fails([]string{"apply", "--yes", "--approve", ""}, "--approve needs the ID")
	s.write(file, "2")
	s.fails(words("apply --yes --approve "+id), "this is not the plan "+id)
	require.NotContains(t, s.api.taints("a"), "k=2:NoExecute")

	s.write(file, "1")
	s.api.patch("a", `{"metadata":{"labels":{"unrelated":"1"}}}`)
	s.ok("apply", "--approve", id)
	require.Contains(t, s.api.taints("a"), "k=1:NoExecute")
	s.fails(words("apply --approve "+id), "this is not the plan")
}
