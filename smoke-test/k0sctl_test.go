//go:build linux

package smoke

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/smoke-test/bed"
)

// k0sctlVariable names a k0sctl binary.
const k0sctlVariable = "NODECTL_TEST_K0SCTL"

func TestK0sSingle(t *testing.T) {
	takeTurn(t)
	f := newK0sFleet(t)
	h := f.grow("single")[0]
	// A k0s that embeds no programs has no kine either.
	f.distro = strings.Replace(f.distro, "  spec:\n", "  spec:\n        storage: {type: etcd}\n", 1)
	f.set(h, "k0sBinaryPath: "+bed.RequireK0s(t), "dataDir: /var/lib/other data")
	f.ok("apply")
	f.settled()
	require.Contains(t, f.sh(h, `k0s kubectl --data-dir '/var/lib/other data' get nodes --show-labels`), "example.com/pool=metal")

	f.sh(h, `k0s backup --data-dir '/var/lib/other data' --save-path - >/tmp/backup.tgz`)
	backup, err := h.Exec(t.Context(), "cat /tmp/backup.tgz")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(f.path("backup.tgz"), []byte(backup), 0o600))
	identity := `k0s kubectl --data-dir '/var/lib/other data' get namespace default -o jsonpath='{.metadata.uid}'`
	before := f.sh(h, identity)
	f.fails(words("apply --restore-from backup.tgz"), "all its controllers must be empty")
	f.ok("reset", "--yes")
	f.ok("apply", "--restore-from", "backup.tgz")
	require.Equal(t, before, f.sh(h, identity))
	f.settled()
}

func TestTakeOverFromK0sctl(t *testing.T) {
	takeTurn(t)
	binary, k0sctl := bed.RequireK0s(t), os.Getenv(k0sctlVariable)
	if k0sctl == "" {
		t.Skip("set " + k0sctlVariable + " to a k0sctl binary")
	}
	s := newSite(t)
	hosts := s.add(bed.K0s, 3)
	declare := func(label, extraSpec string) {
		s.write(`apiVersion: k0sctl.k0sproject.io/v1beta1
			kind: cluster
			spec:
			  hosts:
			    - role: controller
			      ssh: {address: %[1]s, keyPath: %[3]s}
			      k0sBinaryPath: %[4]s
			      privateAddress: %[1]s
			      installFlags: [--enable-worker, "%[5]s", "--logging=etcd=warn"]
			    - role: worker
			      ssh: {address: %[2]s, user: ops, keyPath: %[3]s}
			      k0sBinaryPath: %[4]s
			      environment: {GREETING: hello there}
			      files: [{name: motd, data: "hi\n", dst: /etc/motd, perm: 0644}]
			      installFlags: ["--labels 'machine-type=%[6]s,b=2'", '--kubelet-extra-args "--v=1 --max-pods=50"', --taints=a=b:PreferNoSchedule, --debug]
			    - role: controller
			      ssh: {address: %[10]s, keyPath: %[3]s}
			      k0sBinaryPath: %[4]s
			      privateAddress: %[10]s
			      installFlags: ["%[5]s"]
			  k0s:
			    version: %[7]s
			---
			%[8]s%[9]s---
			apiVersion: v1
			kind: ConfigMap
			metadata: {name: extra}
			data: {a: b}
			`, hosts[0].Address, hosts[1].Address, s.bed.KeyPath, binary, bed.K0sControllerFlag, label, versionOf(t, binary), bed.K0sConfig, extraSpec, hosts[2].Address)
	}
	declare("train", "")
	build := s.bed.Command(t.Context(), k0sctl, "apply", "-c", s.path("cluster.yaml"))
	build.Env = append(build.Env, "DISABLE_TELEMETRY=true", "DISABLE_UPGRADE_CHECK=true")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	api := s.cluster(hosts[0])
	require.NoError(t, bed.WaitReady(t.Context(), api, hosts[:2]...))
	_, err = api.CoreV1().ConfigMaps("default").Get(t.Context(), "extra", meta.GetOptions{})
	require.NoError(t, err)

	processes, files := s.processes(hosts...), s.files(hosts...)
	s.settled()
	s.ok("apply")
	require.Equal(t, files, s.files(hosts...))

	t.Run("adopt", func(t *testing.T) {
		adopter := s.in(t)
		adopter.dir = t.TempDir()
		file, adopted := adopter.adopt(hosts[0].Address)
		require.Equal(t, files, s.files(hosts...))
		require.Equal(t, versionOf(t, binary), adopted.Version())
		require.Len(t, adopted.Hosts, 3)
		nodeless, controller, worker := adopted.Hosts[0], adopted.Hosts[1], adopted.Hosts[2]
		require.Equal(t, []config.Role{config.Controller, config.ControllerWorker, config.Worker}, []config.Role{nodeless.Role, controller.Role, worker.Role})
		require.Equal(t, hosts[2].Address, nodeless.Address())
		require.Equal(t, []string{bed.K0sControllerFlag, "--logging=etcd=warn"}, controller.InstallFlags)
		require.Equal(t, []string{"--debug=true", "--kubelet-extra-args=--v=1 --max-pods=50"}, worker.InstallFlags)
		require.Len(t, worker.Rules.Joined().Install, 3)
		require.Regexp(t, `(?s)audit-log-maxsize.*provider: custom.*# left out the environment variable GREETING`, file)
		fromNodeless, _ := adopter.adopt(hosts[2].Address)
		require.Equal(t, file, fromNodeless)
	})

	declare("infer", "")
	require.Contains(t, s.ok("apply").stdout, "~ install label machine-type: train -> infer")
	require.Equal(t, processes, s.processes(hosts...))
	s.settled()

	declare("infer", "  scheduler: {extraArgs: {v: \"2\"}}\n")
	require.Contains(t, s.fails(words("apply"), "restarts 2 hosts").stdout, "config spec.scheduler.extraArgs.v")
	s.ok("apply", "--yes")
	require.Contains(t, s.sh(hosts[0], "until pgrep -a kube-scheduler; do sleep 0.1; done"), "--v=2")
	require.Equal(t, processes[1:2], s.processes(hosts[1]))
	s.settled()
}
