package fleet

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// A host can wait long between its reply and its inspection, as for another host's k0s to tell its version.
func TestWaitingAfterTheReplyIsNoClockSkew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ahead = 7 * time.Second
		m, _ := observe(t, "spec: {kubeadm: {version: v1.34.3}, hosts: [{role: single, ssh: {address: 192.0.2.1}}]}",
			fmt.Sprintf("\nBOUNDARY hostname\nh\nBOUNDARY systemd\nyes\nBOUNDARY clock\n%d\nBOUNDARY end\n", time.Now().Add(ahead).Unix()))
		facts := m.fleet.Observe(t.Context(), m.Host, func(*Host) { time.Sleep(time.Minute) })
		require.Nil(t, facts.Failure)
		require.Equal(t, ahead, facts.ClockSkew)
	})
}
