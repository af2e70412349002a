//go:build linux

package remote_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/remote"
)

func TestOutputIsStreamed(t *testing.T) {
	overAll(t, func(t *testing.T, conn *remote.Conn) {
		var streamed bytes.Buffer
		out, err := conn.Run(t.Context(), remote.Command{Script: "head -c 40000000 /dev/zero", AsUser: true, Stdout: &streamed})
		require.NoError(t, err)
		require.Empty(t, out)
		require.Equal(t, 40000000, streamed.Len())

		_, full := io.Pipe()
		require.NoError(t, full.Close())
		for _, script := range []string{"echo once", "yes"} {
			_, err = conn.Run(t.Context(), remote.Command{Script: script, AsUser: true, Stdout: full})
			require.ErrorIs(t, err, io.ErrClosedPipe)
		}
	})
}
