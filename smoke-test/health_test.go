//go:build linux

package smoke

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// health takes the cluster of certificatesAndHealth, and leaves it without a quorum.
func (f *fleet) health(pki string) {
	controllers, worker := f.hosts[:2], f.hosts[2]
	etcd := func(path, body string) {
		f.sh(controllers[0], "cd "+pki+"; curl -fsS --cacert etcd/ca.crt --cert apiserver-etcd-client.crt --key apiserver-etcd-client.key -d '"+body+"' https://127.0.0.1:2379/v3/"+path)
	}

	f.step("status shows health", func() {
		var status struct {
			Fleet []struct {
				CertificatesExpire, CAExpires time.Time
				Etcd                          struct{ State string }
			}
			Health struct {
				EtcdMembers []struct{ Healthy bool }
				Problems    []struct{ Message string }
			}
		}
		require.NoError(f.t, json.Unmarshal([]byte(f.ok("status", "-o", "json").stdout), &status))
		require.ElementsMatch(f.t, words("leader follower"), []string{status.Fleet[0].Etcd.State, status.Fleet[1].Etcd.State})
		require.WithinDuration(f.t, time.Now().AddDate(1, 0, 0), status.Fleet[0].CertificatesExpire, 48*time.Hour)
		require.True(f.t, status.Fleet[0].CAExpires.After(time.Now().AddDate(9, 0, 0)))
		require.Equal(f.t, []struct{ Healthy bool }{{true}, {true}}, status.Health.EtcdMembers)
		for _, problem := range status.Health.Problems {
			require.Contains(f.t, problem.Message, "the disk at", "only this machine's own disk may need attention")
		}

		f.api().patch(worker.Name, `{"spec":{"unschedulable":true}}`)
		f.sh(worker, "touch /run/reboot-required")
		etcd("maintenance/alarm", `{"action":"ACTIVATE","alarm":"NOSPACE","memberID":"1"}`)
		warnings := f.exits(2, "status", "--detailed-exitcode").stderr
		etcd("maintenance/alarm", `{"action":"DEACTIVATE","alarm":"NOSPACE","memberID":"1"}`)
		require.Contains(f.t, warnings, "cordoned by someone else")
		require.Contains(f.t, warnings, worker.Address+": the system wants a reboot")
		require.Contains(f.t, warnings, "alarm NOSPACE")
	})

	f.step("a report holds no secret", func() {
		const licence = "lic-4f9a2c"
		f.env = append(f.env, "LICENCE="+licence)
		f.set(worker, "labels: [renewed=yes, licence=$LICENCE]")
		settings, makeToken := "/var/lib/kubelet/config.yaml", "kubeadm token create"
		if f.kind == bed.K0s {
			settings, makeToken = "/etc/k0s/k0s.yaml", "k0s token create"
		}
		token := f.sh(controllers[0], makeToken)
		// Secrets get into files and logs by accident, so some are put there.
		f.sh(controllers[0], "(echo left here: "+licence+" "+token+"; cat "+pki+"/ca.key) | sed 's/^/# /' >>"+settings)
		secrets := append(words(f.sh(controllers[0], "cat "+pki+"/*.key "+pki+"/etcd/*.key | grep -E '^.{64}$'")), licence, token)

		f.ok("report", "report.tar.gz")
		files := f.unpack("report.tar.gz")
		require.Contains(f.t, files["hosts/1-"+controllers[0].Address+"/settings"+settings], "left here:")
		require.NotEmpty(f.t, files["hosts/2-"+controllers[1].Address+"/logs/kube-apiserver.log"])
		require.Contains(f.t, files["hosts/3-"+worker.Address+"/facts.json"], worker.Name)
		require.True(f.t, json.Valid([]byte(files["status.json"])))
		for name, text := range files {
			for _, secret := range secrets {
				require.False(f.t, strings.Contains(text, secret), "%s holds a secret", name)
			}
		}
		f.fails(words("report report.tar.gz"), "exists")
		require.Equal(f.t, files, f.unpack("report.tar.gz"))
	})

	if f.kind == bed.Bare {
		f.step("a crashing API server is named with its log", func() {
			// A running kubelet would give the old API server 30 seconds to stop.
			edit := func(script string) {
				f.onEach(controllers, `systemctl stop kubelet; sed -i '`+script+`' /etc/kubernetes/manifests/kube-apiserver.yaml
					for pid in $(pgrep -x kube-apiserver); do kill -KILL $pid || :; done; systemctl start kubelet`)
			}
			edit(`s/^    - kube-apiserver$/&\n    - --no-such-flag/`)
			f.onEach(controllers, `timeout 90 sh -c 'until grep -qs no-such-flag /var/log/pods/*/kube-apiserver/*.log; do sleep 0.2; done'`)
			f.failsQuickly("plan", "the API server doesn't stay up", "unknown flag: --no-such-flag")
			edit(`/no-such-flag/d`)
			f.onEach(controllers, `timeout 90 sh -c 'until curl -fsk -m 2 -o /dev/null https://localhost:6443/readyz; do sleep 0.2; done'`)
			eventually(f.t, "the API answers", func() bool { return f.start("", "plan").wait().code == 0 })
		})
	}

	f.step("lost quorum is named", func() {
		require.NoError(f.t, controllers[1].Stop())
		for _, command := range words("plan status kubeconfig") {
			f.failsQuickly(command, "lost its quorum", "nodectl restore --from-host "+controllers[0].Address)
		}
		f.ok("report", "down.tar.gz")
		require.Contains(f.t, f.unpack("down.tar.gz")["status.json"], "lost its quorum")
	})
}

// failsQuickly requires a command to name a cause well before the API's timeout of a minute. The bound leaves room for a busy machine.
// The command may go on to wait for a host that is gone.
func (f *fleet) failsQuickly(command string, texts ...string) {
	began, running := time.Now(), f.start("", command)
	running.await(texts[0])
	took, r := time.Since(began), running.wait()
	f.t.Logf("nodectl %s named the cause after %s: %s", command, took, r)
	require.Less(f.t, took, 25*time.Second)
	require.Equal(f.t, 1, r.code)
	for _, text := range texts {
		require.Contains(f.t, r.stderr, text)
	}
}

// unpack returns the files of a report, which must be private.
func (u *user) unpack(name string) map[string]string {
	file, err := os.Open(u.path(name))
	require.NoError(u.t, err)
	defer file.Close() //nolint:errcheck // It is only read.
	info, err := file.Stat()
	require.NoError(u.t, err)
	require.Equal(u.t, os.FileMode(0o600), info.Mode())
	unpacked, err := gzip.NewReader(file)
	require.NoError(u.t, err)
	files := map[string]string{}
	for archive := tar.NewReader(unpacked); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(u.t, err)
		text, err := io.ReadAll(archive)
		require.NoError(u.t, err)
		files[strings.TrimPrefix(header.Name, "nodectl-report/")] = string(text)
	}
}
