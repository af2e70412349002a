package cmd

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAdoptRefusesMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"init --adopt a.invalid b.invalid":         "takes one controller",
		"init --adopt a.invalid --k0s":             "takes one controller",
		"init --adopt=":                            "not of the form",
		"init --adopt=-oProxyCommand":              "invalid address",
		"init --adopt ops:hush@a.invalid":          "holds a password",
		"init --adopt a.invalid --bastion b:ssh":   "needs a port",
		"init --bastion b.invalid root@192.0.2.10": "are for --adopt",
	} {
		code, stdout, stderr := run(t, "", strings.Fields(line)...)
		require.Equal(t, exitFailure, code, line)
		require.Empty(t, stdout)
		require.Contains(t, stderr, want)
		require.NotContains(t, stderr, "hush")
	}
}
