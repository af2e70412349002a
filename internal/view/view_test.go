package view

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestLongPlanFoldsAndWraps(t *testing.T) {
	p := &plan.Plan{}
	for i := range 1000 {
		node := &plan.Node{Node: &corev1.Node{}, Changes: []plan.Change{{Name: "k", Op: plan.Update, New: "v"}}}
		node.Name = fmt.Sprintf("worker-%04d", i)
		p.Nodes = append(p.Nodes, node)
	}
	var out strings.Builder
	require.NoError(t, Style{Width: 80}.Plan(&out, p))
	require.Equal(t, `1000 Nodes: worker-0000, worker-0001, worker-0002, worker-0003, worker-0004,
    worker-0005, worker-0006, worker-0007, worker-0008, worker-0009,
    worker-0010, worker-0011 and 988 more
  ~ label k: "" -> v

Plan: 0 to add, 1000 to change, 0 to delete on 1000 Nodes.
`, out.String())
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const hostile = "a\x1b]0;title\a\r\u009b\u202e\x9bz"
	p := &plan.Plan{
		Hosts: []*plan.Host{{
			Host: &config.Host{Name: hostile}, Facts: &plan.Facts{Version: hostile, Settings: []plan.Setting{{Name: hostile, Old: hostile}}},
			Steps: []plan.Step{{Kind: "upgrade", Main: true, Lines: []plan.Line{{Op: plan.Update, Text: hostile}}}},
		}},
		Notices:  []plan.Notice{{Subject: hostile, Message: hostile}},
		Failures: []plan.Failure{{Subject: hostile, Err: errors.New(hostile)}},
	}
	var out strings.Builder
	style, result := Style{}, Result{Plan: p}
	require.NoError(t, errors.Join(style.Plan(&out, p), style.Failures(&out, p.Failures), style.Outcome(&out, result),
		style.Status(&out, Status{Fleet: Fleet(p, plan.Snapshot{})}), JSON(&out, result, nil)))
	for _, terminal := range []bool{true, false} {
		NewLog(&out, style, terminal).WithField("node", hostile).Warn(hostile)
	}
	require.Contains(t, out.String(), `a\x1b]0;title\a\r\u009b\u202e`)
	for line := range strings.SplitSeq(out.String(), "\n") {
		require.Equal(t, Clean(line), line)
	}
}

func TestLiveLineFitsAndGivesWayToOtherText(t *testing.T) {
	var out strings.Builder
	progress := NewProgress(&out, Style{Width: 50}, true)
	progress.Begin("join Nodes", 3)
	progress.Working("host a")
	progress.Working("host with-a-rather-long-name.example.com")
	progress.Finished("host a", errors.New("no"))
	progress.mu.Lock()
	progress.draw()
	progress.mu.Unlock()
	_, err := progress.Write([]byte("a warning\n"))
	require.NoError(t, err)
	progress.End()
	require.Regexp(t, `^(\r\x1b\[Kjoin Nodes: 0/3, 1 failed, \d\.\ds, waiting for host)+\r\x1b\[Ka warning\n`, out.String())
}
