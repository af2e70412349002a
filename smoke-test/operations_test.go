//go:build linux

package smoke

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

func (f *fleet) approve(h *bed.Host) {
	declare := func(secret string) {
		f.options = "  defaults: {files: [{dst: /etc/reviewed, data: " + secret + "}]}\n"
		f.set(h, "labels: [reviewed=yes]")
	}
	declare("one")
	id := f.planID("plan")
	refused := func() {
		f.fails(words("apply --approve "+id), "this is not the plan")
		require.Empty(f.t, f.sh(f.hosts[0], "cat /etc/reviewed 2>/dev/null || :"))
	}
	declare("two")
	refused()
	declare("one")
	f.api().patch(h.Name, `{"metadata":{"labels":{"reviewed":"no"}}}`)
	refused()
	f.api().patch(h.Name, `{"metadata":{"labels":{"reviewed":null}}}`)
	f.sh(h, "echo other >/etc/reviewed")
	refused()
	f.sh(h, "rm /etc/reviewed")

	_, err := f.api().CoreV1().Nodes().PatchStatus(f.t.Context(), h.Name,
		[]byte(`{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":"`+time.Now().UTC().Format(time.RFC3339)+`"}]}}`))
	require.NoError(f.t, err)
	f.ok("apply", "--approve", id)
	require.Equal(f.t, "one", f.sh(h, "cat /etc/reviewed"))
	f.options = ""
	f.set(h)
}

func (f *fleet) hookOutput(h *bed.Host) {
	f.env = append(f.env, "WORD=hunter2")
	f.set(h, `hooks: {apply: {before: ["echo first $WORD; sleep 600 &", "echo out; echo err >&2; exit 3"]}}`)
	r := f.fails(words("apply --debug --timeout 1m"), "hook apply.before: first [secret]", "hook apply.before, command 2: exit status 3\n    out\n    err")
	require.NotContains(f.t, r.String(), "hunter2")
	f.set(h)
}
