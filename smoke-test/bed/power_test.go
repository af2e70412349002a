//go:build linux

package bed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestHostRebootsAndPowersOff(t *testing.T) {
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	b := start(t)
	h := add(t, b, Bare)
	shutDown := func(verb string, until func() bool) {
		sh(t, h, "systemd-run --on-active=100ms --timer-property=AccuracySec=1ms systemctl "+verb)
		require.Eventually(t, until, time.Minute, 20*time.Millisecond)
	}

	require.Equal(t, "goes on", sh(t, h, "(sleep 0.2; kill -CONT $$) & kill -STOP $$; echo goes on"), "a shutdown stops commands like this")
	first := sh(t, h, "touch /run/lost /root/kept; "+bootID)
	shutDown("reboot", func() bool { return h.Boots() == 2 })
	require.NotEqual(t, first, ssh(t, b.Client, "root@"+h.Address, bootID))
	require.Equal(t, "/root/kept", sh(t, h, "ls /run/lost /root/kept || :"))

	shutDown("poweroff", h.Off)
	require.NoError(t, h.Start(t.Context()))
	h.StayOff()
	shutDown("reboot", h.Off)
	require.NoError(t, h.Start(t.Context()))
	require.Equal(t, 4, h.Boots())
}
