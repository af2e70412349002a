//go:build linux

package bed

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func start(t *testing.T) *Bed {
	t.Helper()
	RequireHosts(t)
	b, err := Start(t.Context(), Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.Close()) })
	return b
}

func add(t *testing.T, b *Bed, kind Kind) *Host {
	t.Helper()
	hosts, err := b.Add(t.Context(), kind, 1)
	require.NoError(t, err)
	return hosts[0]
}

func sh(t *testing.T, h *Host, script string) string {
	t.Helper()
	out, err := h.Exec(t.Context(), script)
	require.NoError(t, err)
	return strings.TrimSpace(out)
}

func ssh(t *testing.T, c *Client, target, command string) string {
	t.Helper()
	out, err := c.Command(t.Context(), "ssh", "-o", "LogLevel=error", target, command).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

// freezeAProcess does what runc does while it updates a container on cgroup v1.
func freezeAProcess(t *testing.T, h *Host) {
	sh(t, h, `cd /sys/fs/cgroup/freezer 2>/dev/null || exit 0
		sleep 1d >/dev/null 2>&1 &
		until grep -qx sleep /proc/$!/comm; do :; done # Until then it may hold this script's output open.
		mkdir frozen; echo $! >frozen/cgroup.procs; echo FROZEN >frozen/freezer.state`)
}

func TestHostLifecycle(t *testing.T) {
	b := start(t)
	h, other := add(t, b, Bare), add(t, b, Bare)
	const hostKey, machineID = "cat /etc/ssh/ssh_host_ed25519_key.pub", "cat /etc/machine-id"

	require.Equal(t, "root", ssh(t, b.Client, "ops@"+h.Address, "sudo whoami"))
	require.Equal(t, "running", sh(t, h, "systemctl is-system-running --wait"))
	require.NotEqual(t, sh(t, h, hostKey), sh(t, other, hostKey))
	require.Equal(t, "/usr/bin/doas", sh(t, h, "which doas containerd runc kubelet kubeadm || true"))
	_, err := h.Exec(t.Context(), "echo 1 >/proc/sys/vm/swappiness")
	require.ErrorContains(t, err, "Read-only")

	id := sh(t, h, machineID)
	require.NoError(t, h.WriteFile(t.Context(), File{"/opt/a b/note", "kept"}))
	freezeAProcess(t, h)
	require.NoError(t, h.Stop())
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err = b.DialContext(ctx, "tcp", h.Address+":22")
	require.Error(t, err)

	require.NoError(t, h.Start(t.Context()))
	require.Equal(t, "kept", ssh(t, b.Client, "root@"+h.Address, "cat '/opt/a b/note'"))

	require.NoError(t, h.Reimage(t.Context()))
	require.Empty(t, ssh(t, b.Client, "root@"+h.Address, "ls /opt"), "ssh also checks that the host key stayed")
	require.NotEqual(t, id, sh(t, h, machineID))
}

func TestDelayed(t *testing.T) {
	const roundTrip = 30 * time.Millisecond
	b := start(t)
	h := add(t, b, Bare)
	far, err := b.Delayed(t.Context(), roundTrip)
	require.NoError(t, err)
	require.Equal(t, h.Name, ssh(t, far, "root@"+h.Address, "hostname"))

	began := time.Now()
	conn, err := far.DialContext(t.Context(), "tcp", h.Address+":22")
	require.NoError(t, err)
	require.GreaterOrEqual(t, time.Since(began), roundTrip)
	require.NoError(t, conn.Close())
}

// A machine on cgroup v1 often mounts v2 too, with no controllers: enough for systemd, not for kubelet.
// The kubelet stops a pod's slice while its containers run. runc waits for that, and until then the pod can't start again.
func TestHostStopsAScopeAtOnce(t *testing.T) {
	h := add(t, start(t), Bare)
	require.Equal(t, "inactive", sh(t, h, `systemd-run --quiet --scope --unit=pod --property=Delegate=yes \
	sh -c 'trap "sleep 1; exit" TERM; touch /run/started; sleep 60 & wait' >/dev/null 2>&1 &
until [ -e /run/started ]; do sleep 0.1; done
timeout 20 systemctl stop pod.scope || :
systemctl is-active pod.scope || :`))
}

func TestHostBootsOnAHybridMachinesCgroupV2(t *testing.T) {
	const unified = cgroupMount + "/" + unifiedHierarchy
	if _, err := os.Stat(unified + "/cgroup.controllers"); err != nil {
		t.Skip("not a hybrid machine")
	}
	b := start(t)
	require.NoError(t, undoCgroups(b.dir))
	var err error
	b.cgroups, err = newCgroups(unified, b.dir)
	require.NoError(t, err)

	h := add(t, b, Prepared)
	require.Equal(t, "cgroup2fs", ssh(t, b.Client, "root@"+h.Address, "stat -fc %T /sys/fs/cgroup"))
	require.Equal(t, "running", sh(t, h, "systemctl is-system-running --wait"))
	require.DirExists(t, unified+"/nodectl-bed/h1/system.slice/containerd.service")
}

func TestNextBedRemovesAKilledOne(t *testing.T) {
	const role = "NODECTL_TEST_BED_OWNER"
	if os.Getenv(role) != "" {
		b := start(t)
		freezeAProcess(t, add(t, b, Bare))
		_, err := os.Stdout.WriteString(b.cgroups.of("h1")[0] + "\n")
		require.NoError(t, err)
		time.Sleep(time.Minute)
		return
	}
	RequireHosts(t)
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), role+"=1")
	stdout, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	cgroup, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	cgroup = strings.TrimSpace(cgroup)
	require.DirExists(t, cgroup)
	require.NoError(t, owner.Process.Kill())
	require.Error(t, owner.Wait())

	b := start(t)
	require.NoDirExists(t, cgroup, "only a cgroup with no process left can be removed")
	require.NoDirExists(t, b.dir+"/hosts")
}
