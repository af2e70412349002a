//go:build linux

package remote

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVarsAreNotExported(t *testing.T) {
	program, err := Command{
		Script: `printf %s "$token$shared"; env | grep -c secret`, AsUser: true,
		Vars: map[string]string{"token": "a 'secret'\n", "shared": "$secret"}, Env: map[string]string{"shared": "exported"},
	}.program()
	require.NoError(t, err)
	shell := exec.Command("sh", "-s")
	shell.Stdin, shell.Env = strings.NewReader(program), []string{"token=inherited"}
	out, _ := shell.Output() // grep fails when it counts none.
	require.Equal(t, startMark+"a 'secret'\n$secret0\n", string(out))
}
