//go:build linux

package remote

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCutOffScriptNeverRunsInPart(t *testing.T) {
	t.Parallel()
	program, err := Command{Script: "echo one\n}\necho 'two'", Args: []string{"a\necho b"}, AsUser: true}.program()
	require.NoError(t, err)
	for _, shell := range []string{"sh", "bash"} {
		for size := range len(program) - len("}\n") + 1 {
			cmd := exec.Command(shell, "-s")
			cmd.Stdin = strings.NewReader(program[:size])
			out, _ := cmd.Output()
			require.Empty(t, string(out), "%s ran %q", shell, program[:size])
		}
		cmd := exec.Command(shell, "-s")
		cmd.Stdin = strings.NewReader(program)
		out, _ := cmd.Output()
		require.Equal(t, startMark+"one\n", string(out))
	}
}

func TestStartMarkMayArriveInPieces(t *testing.T) {
	out := newStdout(nil, nil)
	for _, b := range []byte(strings.Repeat("noise", maxStderr) + startMark + "result" + startMark) {
		_, _ = out.Write([]byte{b})
	}
	require.Equal(t, "result"+startMark, string(out.data))
}

func TestBadCommandsAreRefusedWithoutTheirValues(t *testing.T) {
	for want, cmd := range map[string]Command{
		"NUL":              {Args: []string{"secret\x00"}},
		`"A;B" is not a v`: {Env: map[string]string{"A;B": "secret"}},
	} {
		_, err := cmd.program()
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}
