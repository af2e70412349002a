package view_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/view"
)

func TestMarkdownKeepsUsersTextInCodeBlocks(t *testing.T) {
	const text = "x\n````\n@everyone <img src=x> [link](x)"
	p := &plan.Plan{
		ID: "0123", Manifests: []plan.Manifest{{Ref: plan.ObjectRef{Name: text}, Op: plan.Add}},
		Notices: []plan.Notice{{Message: text}}, Failures: []plan.Failure{{Err: errors.New(text)}},
	}
	var out strings.Builder
	require.NoError(t, view.Markdown(&out, view.Result{Command: "plan", Plan: p}))
	require.Equal(t, 3, strings.Count(out.String(), "@everyone"))
	require.Contains(t, out.String(), "\n+   x", "the sign is in the first column")
	require.Contains(t, out.String(), "Plan ID: 0123")
	parts := strings.Split(out.String(), "\n`````")
	require.Len(t, parts, 5)
	require.Equal(t, "### nodectl plan\n\n\n", parts[0]+parts[2]+parts[4], "all that is outside the blocks")
}
