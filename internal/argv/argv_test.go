package argv

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFlags(t *testing.T) {
	flags := Parse([]string{"worker", "--a", "1", "--on", "--a=2", "--kubelet-extra-args", "--v=1 --x", "-c", "file", "left"})
	require.Equal(t, Flags{"worker", "--a=1", "--on", "--a=2", "--kubelet-extra-args=--v=1 --x", "-c=file", "left"}, flags)
	require.Equal(t, []string{"1", "2"}, flags.Values("--a"))
	require.Equal(t, []string{"2", "true", ""}, []string{flags.Value("--a"), flags.Value("--on"), flags.Value("--absent")})
	require.Equal(t, Flags{"worker", "--a=3", "--on"}, flags[:4].With("--a", "3"))
}

func FuzzParse(f *testing.F) {
	f.Add("--a\n1\n--kubelet-extra-args\n--b\n-\n=")
	f.Fuzz(func(t *testing.T, lines string) {
		flags := Parse(strings.Split(lines, "\n"))
		require.Equal(t, flags, Parse(flags))
		require.Equal(t, []string{"x"}, flags.With("--a", "x").Values("--a"))
	})
}
