//go:build linux

package smoke

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/require"
	authentication "k8s.io/api/authentication/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

const encryptionConfig = "/etc/keys/encryption.yaml"

// saved is a cluster, and what it held when it was backed up.
type saved struct {
	*fleet
	controllers []*bed.Host
	worker      *bed.Host
	// token is a service account's, and pods lists the processes of the worker's pods.
	token, pods string
}

func TestKubeadmBackupAndRestore(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, bed.DefaultVersion, true)
	f.distro = strings.Replace(f.distro, "kind: ClusterConfiguration,", `kind: ClusterConfiguration, apiServer: {
          extraArgs: [{name: encryption-provider-config, value: /keys/encryption.yaml}], extraVolumes: [{name: keys, hostPath: /etc/keys, mountPath: /keys}]},`, 1)
	hosts := f.grow("controller", "controller", "controller", "worker", "controller")
	s, spare := &saved{fleet: f, controllers: hosts[:3], worker: hosts[3]}, hosts[4]
	f.hosts = slices.Clone(hosts[:4])
	s.run(spare)
}

func TestK0sBackupAndRestore(t *testing.T) {
	takeTurn(t)
	f := newK0sFleet(t)
	f.distro = strings.Replace(f.distro, "audit-log-path:", "encryption-provider-config: "+encryptionConfig+"\n            audit-log-path:", 1)
	hosts := f.grow("controller", "controller", "controller+worker", "worker")
	s := &saved{fleet: f, controllers: hosts[:3], worker: hosts[3]}
	s.run(nil)
}

func (s *saved) run(spare *bed.Host) {
	t := s.t
	t.Cleanup(func() {
		for _, h := range s.hosts {
			if t.Failed() {
				out, _ := h.Exec(context.Background(), `{ ls -R /var/lib/nodectl | head -n 40; journalctl -n 25 -o cat -u kubelet -u 'k0s*'
					tail -n 8 /var/lib/nodectl/restore/etcd.log /var/log/pods/*/etcd/* /var/log/pods/*/kube-apiserver/*; } 2>&1 | cut -c 1-300`)
				t.Logf("%s:\n%s", h.Name, out)
			}
		}
	})
	s.requiredStep("backup", s.buildAndBackUp)
	s.step("a killed restore rolls the cluster back", s.rollBack)
	s.step("two of three controllers are lost", s.loseQuorum)
	s.step("all controllers are re-imaged", func() { s.rebuild(spare) })
}

func (s *saved) buildAndBackUp() {
	ctx := s.t.Context()
	// The file doesn't declare these keys, so only the backup can bring them back.
	keys := fmt.Sprintf(`apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: one, secret: %s}]}}, {identity: {}}]}]`,
		base64.StdEncoding.EncodeToString([]byte(rand.Text()[:16])))
	for _, h := range s.controllers {
		require.NoError(s.t, h.WriteFile(ctx, bed.File{Path: encryptionConfig, Content: keys}))
	}
	s.set(s.controllers[0], `hooks: {backup: {before: ["echo before >>/tmp/hooks"], after: ["echo after >>/tmp/hooks"]}}`)
	s.ok("apply", "--kubeconfig-out", "admin.conf")
	api := s.api()
	api.createWeb(1, 0)
	api.createPod("steady", func(pod *core.Pod) { pod.Spec.NodeName = s.worker.Name })
	api.runningOn("steady")
	s.pods = s.steadyPod()
	_, err := api.CoreV1().Secrets("default").Create(ctx, &core.Secret{Name: "sealed", StringData: map[string]string{"a": "plain-text"}}, meta.CreateOptions{})
	require.NoError(s.t, err)
	token, err := api.CoreV1().ServiceAccounts("default").CreateToken(ctx, "default", &authentication.TokenRequest{}, meta.CreateOptions{})
	require.NoError(s.t, err)
	s.token = token.Status.Token

	key, err := age.GenerateHybridIdentity()
	require.NoError(s.t, err)
	s.writeFile("key.txt", key.String())
	require.Equal(s.t, "backup.age\n", s.ok("backup", "backup.age", "--encrypt-to", key.Recipient().String()).stdout)
	require.Equal(s.t, "before\nafter", s.sh(s.controllers[0], "cat /tmp/hooks"))
	require.Empty(s.t, s.sh(s.controllers[0], "find /run /tmp /var/lib/nodectl -maxdepth 1 -name 'nodectl.*' -o -name '*.db' -o -name '*.gz'"))
	info, err := os.Stat(s.path("backup.age"))
	require.NoError(s.t, err)
	require.Equal(s.t, os.FileMode(0o600), info.Mode())
	s.fails(words("backup backup.age"), "never overwrites")

	piped := s.start("", "backup", "-").wait()
	require.Zero(s.t, piped.code, piped.stderr)
	require.NoError(s.t, os.WriteFile(s.path("plain.tgz"), []byte(piped.stdout), 0o600))
	require.NoError(s.t, os.WriteFile(s.path("cut.tgz"), []byte(piped.stdout[:len(piped.stdout)-9]), 0o600))
	unpack := s.command(ctx, "sh", "-ec", "tar -xzf plain.tgz; sha256sum -c SHA256SUMS; grep -q k8s:enc:aescbc etcd-snapshot.db; ! grep plain-text etcd-snapshot.db")
	unpack.Dir = s.dir
	out, err := unpack.CombinedOutput()
	require.NoError(s.t, err, "%s", out)

	files := s.files(s.controllers...)
	other, err := os.ReadFile(firstFormat)
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(s.path("other.tgz"), other, 0o600))
	s.fails(words("restore --yes other.tgz"), "backup other.tgz: it is of a")
	s.fails(words("restore --yes cut.tgz"), "cut short")
	s.fails(words("restore --yes backup.age"), "--identity")
	s.fails(words("restore --yes --from-host "+s.controllers[0].Address), "has its quorum")
	require.Contains(s.t, s.fails(words("restore plain.tgz"), "replaces all of the cluster's data").stdout, "lose every change")
	require.Equal(s.t, files, s.files(s.controllers...))
}

// steadyPod identifies the processes of the pod that must never stop.
func (s *saved) steadyPod() string {
	pod, err := s.api().CoreV1().Pods("default").Get(s.t.Context(), "steady", meta.GetOptions{})
	require.NoError(s.t, err)
	processes := s.sh(s.worker, "grep -ls '"+strings.ReplaceAll(string(pod.UID), "-", ".")+"' /proc/[0-9]*/cgroup")
	require.NotEmpty(s.t, processes)
	return processes
}

func (s *saved) restoreArgs() []string {
	return words("restore --yes --debug --identity key.txt backup.age")
}

func (s *saved) rollBack() {
	api, first := s.api(), s.controllers[0]
	var watched atomic.Bool
	informer := informers.NewSharedInformerFactoryWithOptions(api, 0, informers.WithNamespace("default")).Apps().V1().Deployments().Informer()
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(any) { watched.Store(true) }, DeleteFunc: func(any) { watched.Store(false) }})
	require.NoError(s.t, err)
	meanwhile(s.t, informer.RunWithContext)
	eventually(s.t, "the watch sees the Deployment", watched.Load)
	require.NoError(s.t, api.AppsV1().Deployments("default").Delete(s.t.Context(), "web", meta.DeleteOptions{}))
	eventually(s.t, "the watch sees it go", func() bool { return !watched.Load() })
	api.putConfigMap("after-the-backup")
	s.set(s.worker, "labels: {apply: [since=backup]}")

	const snapshots = "/var/lib/nodectl/snapshots"
	s.sh(first, "mkdir -p "+snapshots+"; mount -t tmpfs -o size=1m full "+snapshots)
	s.fails(s.restoreArgs(), "no snapshot could be saved", "MiB free")
	require.True(s.t, api.hasConfigMap("after-the-backup"))
	s.sh(first, "umount "+snapshots+"; for n in 1 2 3 4 5; do touch "+snapshots+"/2000010${n}T000000Z-upgrade.tar.gz; done")

	for _, at := range []struct{ phase, begun string }{
		{"stop controllers", "test -e /var/lib/nodectl/restoring"},
		{"rejoin controllers", "pgrep -x etcd"},
	} {
		killed := s.start("", s.restoreArgs()...)
		killed.await(`msg="` + at.phase + `: `)
		s.sh(s.controllers[1], "timeout 60 sh -c 'until "+at.begun+"; do sleep 0.05; done'")
		killed.kill()
		s.t.Log(&killed.stdout, &killed.stderr)
	}
	s.ok(s.restoreArgs()...)

	s.requireRestored()
	require.Equal(s.t, "backup", s.api().labels(s.worker.Name)["since"])
	eventually(s.t, "the watch sees the Deployment come back", watched.Load)
	for _, h := range s.controllers {
		s.sh(h, "grep -rqa after-the-backup /var/lib/nodectl/old-etcd")
	}
	snapshot, err := first.Exec(s.t.Context(), "cat $(ls "+snapshots+"/*-restore.tar.gz | head -n 1)")
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(s.path("snapshot.tgz"), []byte(snapshot), 0o600))
	s.sh(first, "zgrep -qa after-the-backup "+snapshots+"/*-restore.tar.gz")
	kept := words(s.sh(first, "ls -A "+snapshots))
	require.Len(s.t, kept, 5)
	require.NotContains(s.t, kept, "20000101T000000Z-upgrade.tar.gz")
	s.ok("restore", "--dry-run", "snapshot.tgz")
}

func (s *saved) requireRestored() {
	ctx, api := s.t.Context(), s.api()
	s.requireWhole()
	require.ElementsMatch(s.t, addresses(s.controllers...), s.etcdMembers())
	_, err := api.AppsV1().Deployments("default").Get(ctx, "web", meta.GetOptions{})
	require.NoError(s.t, err)
	require.False(s.t, api.hasConfigMap("after-the-backup"))
	for _, h := range s.controllers {
		secret, err := s.cluster(h).CoreV1().Secrets("default").Get(ctx, "sealed", meta.GetOptions{})
		require.NoError(s.t, err)
		require.Equal(s.t, "plain-text", string(secret.Data["a"]))
		require.Empty(s.t, s.sh(h, "ls -d /var/lib/nodectl/restor* /var/lib/nodectl/stopped 2>/dev/null || :"))
	}
	review, err := api.AuthenticationV1().TokenReviews().Create(ctx, &authentication.TokenReview{Spec: authentication.TokenReviewSpec{Token: s.token}}, meta.CreateOptions{})
	require.NoError(s.t, err)
	require.True(s.t, review.Status.Authenticated, review.Status.Error)
	s.requireKubeconfig("admin.conf", s.worker.Name)
	require.Equal(s.t, s.pods, s.steadyPod())
}

func (s *saved) loseQuorum() {
	survivor, lost := s.controllers[0], s.controllers[1:]
	s.api().putConfigMap("last-write")
	require.NoError(s.t, bed.Each(lost, (*bed.Host).Stop))
	for _, h := range lost { // While its hardware address is remembered, each try costs a whole timeout.
		require.NoError(s.t, s.bed.Command(s.t.Context(), "ip", "neigh", "flush", "to", h.Address).Run())
		s.sh(survivor, "ip neigh flush to "+h.Address)
	}
	s.agreeing().runbook("Rebuild from a survivor", "192.0.2.10", survivor.Address)
	require.True(s.t, s.api().hasConfigMap("last-write"))
	require.Equal(s.t, addresses(survivor), s.etcdMembers())

	// The two are a majority of the old members, and still don't start a cluster of their own.
	require.NoError(s.t, bed.Each(lost, func(h *bed.Host) error { return h.Start(s.t.Context()) }))
	for _, h := range lost {
		s.sh(h, `timeout 120 sh -c 'until { journalctl -u k0scontroller; cat /var/log/pods/*/etcd/*; } 2>&1 | grep -q "permanently removed"; do sleep 0.5; done'`)
	}
	s.fails(words("apply"), "joins 2 hosts to etcd again")
	s.agreeing().runbook("Bring the others back")
	require.ElementsMatch(s.t, addresses(s.controllers...), s.etcdMembers())
	require.True(s.t, s.cluster(lost[1]).hasConfigMap("last-write"))
	s.settled()
}

// rebuild re-images every controller. If there is a spare host, it takes the first one's place.
func (s *saved) rebuild(spare *bed.Host) {
	require.NoError(s.t, bed.Each(s.controllers, func(h *bed.Host) error { return h.Reimage(s.t.Context()) }))
	if spare != nil {
		s.hosts[0], s.controllers[0] = spare, spare
		s.save()
	}
	s.fails(words("apply --yes"), "no new cluster is started")
	s.agreeing().runbook("No controller is left")
	s.requireRestored()
}

func (c cluster) putConfigMap(name string) {
	_, err := c.CoreV1().ConfigMaps("default").Create(c.t.Context(), &core.ConfigMap{Name: name}, meta.CreateOptions{})
	require.NoError(c.t, err)
}

func (c cluster) hasConfigMap(name string) bool {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	all, err := c.CoreV1().ConfigMaps("default").List(ctx, meta.ListOptions{})
	require.NoError(c.t, err)
	return slices.ContainsFunc(all.Items, func(m core.ConfigMap) bool { return m.Name == name })
}
