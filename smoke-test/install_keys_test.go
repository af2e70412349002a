//go:build linux

package smoke

import "github.com/stretchr/testify/require"

func (r running) pruneInstall() {
	declare := func(keys string) {
		r.write("metadata: {name: pruning}\nspec:\n  hosts:\n%s%s", entry(r.controller, "controller"), entry(r.b, "worker", keys))
	}
	r.sh(r.b, r.set("theirs=1"))
	declare(`labels: {install: [dropped=1, kept=1]}, taints: {install: ["dropped:PreferNoSchedule"]}`)
	r.ok("apply")
	declare(`labels: {install: [kept=1]}`)
	require.Contains(r.t, r.ok("plan", "--detailed-exitcode").stdout, "install label dropped=1 on "+r.b.Name)

	r.fails(words("apply --prune"), "prunes install keys on 1 host")
	r.ok("apply", "--prune", "--yes")
	flags := r.sh(r.b, "cat "+r.file)
	require.Contains(r.t, flags, "kept=1,theirs=1")
	require.NotContains(r.t, flags, "dropped")
	r.settled("--prune")
}
