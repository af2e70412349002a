package fleet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/plan"
)

// One command writes both, because a command runs to its end even if nodectl is killed.
func TestFlagsAndTheirNoteAreWrittenTogether(t *testing.T) {
	const note = `{"nodectl/record":{"version":1,"labels":{"old":"1"}}}` + "\n"
	for name, reply := range map[string]string{"kubeadm": kubeadmReply("", "--node-labels=old=1", ""), "k0s": fixture(t, "k0s-worker")} {
		h, shell := observe(t, labelsOnly, strings.Replace(reply, "\nBOUNDARY end\n", "\nBOUNDARY install-keys\n"+note+"\nBOUNDARY end\n", 1))
		require.Equal(t, note, h.facts().InstallNote, name)
		require.NoError(t, h.EditFlags(t.Context(), []plan.Change{{Key: label("old"), Op: plan.Delete}, {Key: label("new"), Op: plan.Add, New: "2"}}))
		require.Len(t, shell.commands, 1, name)
		require.Contains(t, shell.lastArgs(), "new=2", name)
		require.Contains(t, shell.lastArgs(), plan.InstallNotePath+"\n"+note+"\n"+`{"nodectl/record":{"version":1,"labels":{"new":"2"}}}`, name)
	}
}
