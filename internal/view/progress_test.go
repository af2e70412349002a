package view_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/view"
)

func TestProgressSaysWhatIsAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		progress := view.NewProgress(&out, view.Style{}, false)
		progress.Begin("roll controllers", 1)
		defer progress.End()
		progress.Working("host a")
		progress.Waiting("host a", "etcd\x1b")
		time.Sleep(11 * time.Second)
		progress.Suspend(func(io.Writer) {
			require.Equal(t, "roll controllers: 0/1, 10.0s, waiting for host a (etcd\\x1b)\n", out.String())
		})
	})
}
