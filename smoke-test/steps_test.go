//go:build linux

package smoke

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestAStepRunsAlone runs itself again with -run, because only a new process can select other subtests.
func TestAStepRunsAlone(t *testing.T) {
	const inner = "NODECTL_TEST_STEPS"
	if os.Getenv(inner) != "" {
		f, ran := &fleet{site: &site{user: &user{t: t}}}, []string{}
		f.requiredStep("build", func() { ran = append(ran, "build") })
		f.step("optional", func() { ran = append(ran, "optional") })
		f.step("wanted", func() { ran = append(ran, "wanted") })
		f.step("wanted too", func() { ran = append(ran, "wanted too") })
		f.requiredStep("later", func() { ran = append(ran, "later") })
		require.Equal(t, []string{"build", "wanted", "wanted too"}, ran)
		return
	}
	alone := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", "^TestAStepRunsAlone$/wanted")
	alone.Env = append(os.Environ(), inner+"=1")
	out, err := alone.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: TestAStepRunsAlone/wanted")
}
