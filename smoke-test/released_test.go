//go:build linux

package smoke

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// releasedVariable names an earlier nodectl to build a cluster with.
const releasedVariable = "NODECTL_TEST_RELEASED"

// applyWith has another nodectl apply the file.
func (f *fleet) applyWith(nodectl string) {
	apply := f.command(f.t.Context(), nodectl, "apply")
	apply.Dir = f.dir
	out, err := apply.CombinedOutput()
	require.NoError(f.t, err, "%s", out)
}

func TestK0sClusterOfAnEarlierNodectl(t *testing.T) {
	takeTurn(t)
	f, released := newK0sFleet(t), os.Getenv(releasedVariable)
	if released == "" {
		t.Skip("set " + releasedVariable + " to an earlier nodectl")
	}
	hosts := f.grow("controller+worker", "controller", "worker", "worker")
	f.set(hosts[1], "privateAddress: "+hosts[1].Address)
	f.set(hosts[2], "privateInterface: eth0", "environment: {GREETING: hello there}", `installFlags: ['--kubelet-extra-args="--max-pods=50"']`)
	f.applyWith(released)
	f.requireWhole()
	processes, files := f.processes(hosts...), f.files(hosts...)
	require.Contains(t, f.ok("apply").stdout, "No changes")
	require.Equal(t, processes, f.processes(hosts...))
	require.Equal(t, files, f.files(hosts...))
}
