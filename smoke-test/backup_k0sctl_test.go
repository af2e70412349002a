//go:build linux

package smoke

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// speedVariable turns on the measurement with a large database.
const speedVariable = "NODECTL_TEST_BACKUP_SPEED"

// TestBackupsGoBothWaysWithK0sctl also logs the times that docs/performance.md gives.
func TestBackupsGoBothWaysWithK0sctl(t *testing.T) {
	takeTurn(t)
	binary, k0sctl := bed.RequireK0s(t), os.Getenv(k0sctlVariable)
	if k0sctl == "" {
		t.Skip("set " + k0sctlVariable + " to a k0sctl binary")
	}
	s := newSite(t)
	hosts := s.add(bed.K0s, 2)
	declare := func(h *bed.Host) {
		s.write(`apiVersion: k0sctl.k0sproject.io/v1beta1
			kind: cluster
			spec:
			  hosts:
			    - {role: controller, ssh: {address: %[1]s, keyPath: %[2]s}, privateAddress: %[1]s, k0sBinaryPath: %[3]s, installFlags: ["%[4]s"]}
			  k0s:
			    version: %[5]s
			---
			%[6]s`, h.Address, s.bed.KeyPath, binary, bed.K0sControllerFlag, versionOf(t, binary), bed.K0sConfig)
	}
	// k0sctl asks a host for another kind of key than nodectl has recorded, so it needs a file of its own.
	theirs := func(line string) {
		s.timed("env", slices.Concat([]string{"SSH_KNOWN_HOSTS=" + s.path("known_hosts"), k0sctl}, words(line+" -c cluster.yaml"))...)
	}
	ours := func(line string) { s.timed(suite.binary, words(line)...) }
	declare(hosts[0])
	s.ok("apply")
	s.cluster(hosts[0]).putConfigMap("kept")
	for i := range 3 {
		ours(fmt.Sprintf("backup ours%d.tgz", i))
		theirs(fmt.Sprintf("backup --output theirs%d.tgz", i))
	}

	require.NoError(t, hosts[0].Reimage(t.Context()))
	theirs("apply --restore-from ours0.tgz")
	require.True(t, s.cluster(hosts[0]).hasConfigMap("kept"))

	declare(hosts[1])
	ours("apply --restore-from theirs0.tgz")
	require.True(t, s.cluster(hosts[1]).hasConfigMap("kept"))
	require.Equal(t, addresses(hosts[1]), (&fleet{site: s, kind: bed.K0s, hosts: hosts[1:]}).etcdMembers())
	s.settled()
	if os.Getenv(speedVariable) != "" {
		s.measureLargeBackup(hosts[1])
	}
}

// timed runs a program in the user's directory, and returns how long it took and its peak memory in MiB.
func (s *site) timed(program string, args ...string) (time.Duration, int64) {
	s.t.Helper()
	cmd := s.command(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env = s.dir, append(cmd.Env, "DISABLE_TELEMETRY=true", "DISABLE_UPGRADE_CHECK=true")
	var out output
	cmd.Stdout, cmd.Stderr = &out, &out
	began, memory := time.Now(), int64(0)
	require.NoError(s.t, cmd.Start())
	// The child's rusage would include the memory of this process, from before its exec.
	stop := meanwhile(s.t, func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // It may have ended.
			_, peak, _ := strings.Cut(string(status), "VmHWM:")
			_, _ = fmt.Sscan(peak, &memory)
		}
	})
	err := cmd.Wait()
	took := time.Since(began)
	stop()
	require.NoError(s.t, err, out.String())
	memory >>= 10
	s.t.Logf("%.2f s, %d MiB: %s %s", took.Seconds(), memory, program, strings.Join(args, " "))
	return took, memory
}

// measureLargeBackup fills etcd with 500 MB, of which half is random and half is Kubernetes' own text.
func (s *site) measureLargeBackup(h *bed.Host) {
	const call = "curl -fsS --cacert /var/lib/k0s/pki/etcd/ca.crt --cert /var/lib/k0s/pki/apiserver-etcd-client.crt --key /var/lib/k0s/pki/apiserver-etcd-client.key"
	s.t.Log(s.sh(h, `k0s kubectl get --raw /openapi/v2 | head -c 500000 >/tmp/text
		for i in $(seq 500); do
			printf '{"key":"%s","value":"%s"}' "$(echo /fill/$i | base64)" "$({ cat /tmp/text; head -c 500000 /dev/urandom; } | base64 -w0)" |
				`+call+` -o /dev/null -d @- https://127.0.0.1:2379/v3/kv/put
		done
		`+call+` -d {} https://127.0.0.1:2379/v3/maintenance/status`))
	var bare, backups []time.Duration
	for i := range 3 {
		took, _ := s.timed("sh", "-c", fmt.Sprintf("ssh -i %s -o StrictHostKeyChecking=accept-new root@%s %s -d {} https://127.0.0.1:2379/v3/maintenance/snapshot >bare.json", s.bed.KeyPath, h.Address, call))
		bare = append(bare, took)
		took, memory := s.timed(suite.binary, "backup", fmt.Sprintf("large%d.tgz", i))
		backups = append(backups, took)
		require.Less(s.t, memory, int64(95))
	}
	require.Less(s.t, slices.Min(backups).Seconds(), 1.5*slices.Min(bare).Seconds())
}
