//go:build linux

package smoke

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// saveWithFiles saves the cluster file with other `files` for its last host.
func (f *fleet) saveWithFiles(files string) {
	f.save()
	text, err := os.ReadFile(f.path("cluster.yaml"))
	require.NoError(f.t, err)
	before, _, _ := strings.CutLast(string(text), "files: ")
	f.writeFile("cluster.yaml", before+"files: ["+files+"]}\n")
}

func TestKubeadmHostsKeepWhatIsNotNodectls(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, bed.PreviousVersion, true)
	f.distro = strings.Replace(f.distro, "    config:\n", "    config:\n      - {kind: InitConfiguration, patches: {directory: /etc/patches}}\n", 1)
	controller := f.grow("controller")[0]
	require.NoError(t, controller.WriteFile(t.Context(), bed.File{Path: "/etc/patches/kube-apiserver.yaml", Content: "spec: {terminationGracePeriodSeconds: 3}"}))
	f.ok("apply")
	worker := f.grow("worker")[0]
	require.NoError(t, worker.WriteFile(t.Context(), bed.File{Path: "/etc/cni/net.d/10-bed.conflist", Content: worker.CNIConfig()}))

	f.requiredStep("a join ignores root's kubeconfig and backs up what it replaces", func() {
		ownConfig := strings.Replace(bed.ContainerdConfig, "SystemdCgroup = true", "SystemdCgroup = false", 1)
		require.NoError(f.t, worker.WriteFile(f.t.Context(), bed.File{Path: "/etc/containerd/config.toml", Content: ownConfig}))
		f.sh(worker, `printf '[Service]\nExecStart=/bin/true\n' >/etc/systemd/system/kubelet.service`)
		f.sh(controller, `mkdir -p /root/.kube; sed 's|server: .*|server: https://127.0.0.1:1|' /etc/kubernetes/admin.conf >/root/.kube/config
			sed -i 's|server: .*|server: https://`+controller.Address+`:6443|' /etc/kubernetes/admin.conf`)
		f.saveWithFiles("")
		shown := f.fails(words("apply")).stdout
		require.Contains(f.t, shown, "/etc/containerd/config.toml")
		require.Contains(f.t, shown, "/etc/systemd/system/kubelet.service")

		f.ok("apply", "--yes")
		require.Equal(f.t, strings.TrimSpace(ownConfig), f.sh(worker, "cat /etc/containerd/config.toml.before-nodectl"))
		require.Contains(f.t, f.sh(worker, "cat /etc/systemd/system/kubelet.service.before-nodectl"), "/bin/true")
		require.Contains(f.t, f.sh(worker, "grep server: /etc/kubernetes/kubelet.conf"), f.balancer.Address)
		f.sh(controller, "rm -r /root/.kube")
	})
	f.step("a masked unit is not replaced", func() {
		f.sh(worker, "systemctl mask agent.service")
		f.saveWithFiles("{dst: /etc/systemd/system/agent.service, data: text}, {dst: /var/log, data: text}")
		f.fails(words("apply"), "agent.service is not a regular file on the host (/dev/null is a character special file)", "/var/log is a directory")
		f.sh(worker, "test -c /dev/null")
	})
	f.step("an existing file keeps what the entry doesn't give", func() {
		f.sh(worker, `cd /srv; for name in plain user group; do install -m 600 -o ops -g ops /etc/hostname $name; done`)
		f.saveWithFiles(`{dst: /srv/plain, data: new, perm: "0640"}, {dst: /srv/user, data: new, user: daemon}, {dst: /srv/group, data: new, group: daemon}`)
		f.ok("apply")
		require.Equal(f.t, "640 ops:ops\n600 daemon:ops\n600 ops:daemon\nnewnewnew", f.sh(worker, "cd /srv; stat -c '%a %U:%G' plain user group; cat plain user group"))
		f.settled()
	})
	f.step("a URL with no sha256 is compared with the file that is there", func() {
		f.bed.Mirror.Publish("/banner", []byte("new"))
		f.saveWithFiles(`{src: "` + bed.MirrorURL + `/banner", dst: /etc/banner}`)
		f.sh(worker, "printf new >/etc/banner")
		before := f.files(worker)
		f.settled()
		require.Equal(f.t, before, f.files(worker))
		f.sh(worker, "printf old >/etc/banner")
		f.ok("apply")
		require.Equal(f.t, "new", f.sh(worker, "cat /etc/banner"))
	})
	f.step("a lost lock", func() { f.lostLock(worker) })
	f.step("removing a worker keeps other data", func() {
		f.sh(worker, `mkdir -p /var/lib/etcd/member /srv/volume /var/lib/kubelet/plugins/volume; touch /var/lib/etcd/member/theirs /srv/volume/theirs
			mount --bind /srv/volume /var/lib/kubelet/plugins/volume`)
		f.set(worker, "reset: true")
		f.ok("apply", "--yes")
		f.sh(worker, "test -e /var/lib/etcd/member/theirs; test -e /srv/volume/theirs; test ! -e /var/lib/kubelet/plugins")
	})
	f.forget(worker)
	f.step("an upgrade after a kubelet package keeps the install's patches", func() {
		f.sh(controller, `curl -fsS -o /tmp/kubelet `+bed.ReleaseURL+"/"+bed.DefaultVersion+`/bin/linux/amd64/kubelet
			install /tmp/kubelet /usr/local/bin/kubelet; systemctl restart kubelet`)
		// The new kubelet restarts the control plane some seconds later.
		f.sh(controller, `calm=0; for _ in $(seq 120); do
				if kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 1s get --raw /readyz; then calm=$((calm + 1)); else calm=0; fi
				[ $calm -lt 12 ] || exit 0; sleep 1
			done; exit 1`)
		require.Equal(f.t, bed.DefaultVersion, f.api().node(controller.Name).Status.NodeInfo.KubeletVersion)
		f.version = bed.DefaultVersion
		f.save()
		f.ok("apply", "--yes")
		manifest := f.sh(controller, "cat /etc/kubernetes/manifests/kube-apiserver.yaml")
		require.Contains(f.t, manifest, "kube-apiserver:"+bed.DefaultVersion)
		require.Contains(f.t, manifest, "terminationGracePeriodSeconds: 3\n")
		f.settled()
	})
	f.step("a controller's data goes with its manifests set aside", func() {
		f.sh(controller, "mv /etc/kubernetes/manifests/* /root/; mv /var/lib/etcd/member /var/lib/ours; mkdir /var/lib/etcd/member")
		f.fails(words("reset --yes --force"), "may not be this cluster's")
		f.sh(controller, "mv -T /var/lib/ours /var/lib/etcd/member")
		f.ok("reset", "--yes", "--force")
		require.Empty(f.t, f.sh(controller, "ls -A /var/lib/etcd; pgrep -x 'etcd|kube-apiserver' || :"))
	})
}

// lostLock ends a run's lock session while the run waits in a hook.
func (f *fleet) lostLock(h *bed.Host) {
	const endLock = `for fd in /proc/[0-9]*/fd/8; do
			if [ "$(readlink $fd)" = /run/nodectl/lock ]; then pid=${fd#/proc/}; kill ${pid%%/*}; fi
		done; flock /run/nodectl/lock true`
	pause := func(data string) *process {
		f.set(h, `hooks: {connect: {after: ["touch /tmp/paused; while [ -e /tmp/paused ]; do sleep 0.1; done"]}, `+
			`apply: {after: ["! sudo flock -n /run/nodectl/lock true"]}}`)
		f.saveWithFiles("{dst: /srv/locked, data: " + data + "}")
		p := f.start("", "apply")
		f.sh(h, "timeout 60 sh -c 'until [ -e /tmp/paused ]; do sleep 0.1; done'")
		return p
	}
	resume := func(p *process) result {
		f.sh(h, "rm /tmp/paused")
		return p.wait()
	}
	defer f.set(h)

	p := pause("first")
	f.sh(h, endLock)
	r := resume(p)
	require.Zero(f.t, r.code, "the lock is taken again: %s", r)

	p = pause("overtaken")
	f.sh(h, endLock)
	f.set(h)
	f.saveWithFiles("{dst: /srv/locked, data: second}")
	f.ok("apply")
	require.Contains(f.t, resume(p).stderr, "another run changed this host")

	// The session lives on, so only the host can tell that the lock is gone.
	p = pause("fenced")
	f.sh(h, "rm /run/nodectl/lock")
	require.Contains(f.t, resume(p).stderr, "no longer holds the host's lock")
	require.Equal(f.t, "second", f.sh(h, "cat /srv/locked"))
}

func TestK0sHostKeepsWhatIsNotNodectls(t *testing.T) {
	takeTurn(t)
	f := newK0sFleet(t)
	h := f.grow("controller+worker")[0]
	// The data directory is a link to another disk, and the kubelet's directory on it is a file system of its own.
	f.sh(h, `mkdir -p /var/device/kubelet /var/kubelet-device '/var/other disk' /var/volume; touch /var/volume/theirs /var/device/theirs
		mount --bind /var/device '/var/other disk'; mount --bind /var/kubelet-device '/var/other disk/kubelet'
		rm -rf /var/lib/k0s; ln -s '/var/other disk' /var/lib/k0s; echo '# theirs' >/etc/k0s/k0s.yaml`)
	f.bed.Mirror.Publish("/notes/"+f.version, []byte("notes"))
	f.distro, f.version = strings.Replace(f.distro, "version: %s", "%s", 1), ""
	f.set(h, "k0sBinaryPath: "+bed.RequireK0s(t), "noTaints: true", `files: [{src: "`+bed.MirrorURL+`/notes/%v", dst: /etc/notes}]`)

	f.requiredStep("an install backs up the config and knows its version", func() {
		require.Contains(f.t, f.fails(words("apply")).stdout, "/etc/k0s/k0s.yaml")
		f.ok("apply", "--yes")
		require.Equal(f.t, "# theirs\nnotes", f.sh(h, "cat /etc/k0s/k0s.yaml.before-nodectl /etc/notes"))
		f.settled()
	})
	f.step("a wipe keeps volumes and mounts", func() {
		api := f.api()
		api.createPodWithLocalVolume("outside", h.Name, "/var/volume")
		api.runningOn("outside")
		f.sh(h, "mkdir /var/lib/k0s/kubelet/inside")
		api.createPodWithLocalVolume("inside", h.Name, "/var/lib/k0s/kubelet/inside")
		api.runningOn("inside")
		f.fails(words("reset --yes"), "kubelet/inside is inside the kubelet's directory")
		require.NoError(f.t, api.CoreV1().Pods("default").Delete(f.t.Context(), "inside", meta.DeleteOptions{}))
		f.sh(h, `timeout 60 sh -c 'while ls -d /var/lib/k0s/kubelet/pods/*/volumes/*/inside; do sleep 0.2; done'`)

		f.ok("reset", "--yes")
		require.Equal(f.t, "theirs", f.sh(h, "ls -A /var/volume"))
		require.Equal(f.t, "kubelet\ntheirs", f.sh(h, "ls -A /var/lib/k0s/; ls -A /var/kubelet-device"))
		require.Empty(f.t, f.sh(h, "mountpoint -q /var/lib/k0s/; mountpoint -q /var/lib/k0s/kubelet; pgrep -x 'pause|containerd-shim|etcd' || :"))
	})
}

// createPodWithLocalVolume creates a pod that mounts a directory of its Node through a local PersistentVolume.
func (c cluster) createPodWithLocalVolume(name, node, dir string) {
	c.t.Helper()
	named, size := meta.ObjectMeta{Name: name}, core.ResourceList{core.ResourceStorage: resource.MustParse("1Mi")}
	modes := []core.PersistentVolumeAccessMode{core.ReadWriteOnce}
	onNode := core.NodeSelectorRequirement{Key: core.LabelHostname, Operator: core.NodeSelectorOpIn, Values: []string{node}}
	_, err := c.CoreV1().PersistentVolumes().Create(c.t.Context(), &core.PersistentVolume{ObjectMeta: named, Spec: core.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes,
		PersistentVolumeSource: core.PersistentVolumeSource{Local: &core.LocalVolumeSource{Path: dir}},
		NodeAffinity: &core.VolumeNodeAffinity{Required: &core.NodeSelector{
			NodeSelectorTerms: []core.NodeSelectorTerm{{MatchExpressions: []core.NodeSelectorRequirement{onNode}}},
		}},
	}}, meta.CreateOptions{})
	require.NoError(c.t, err)
	_, err = c.CoreV1().PersistentVolumeClaims("default").Create(c.t.Context(), &core.PersistentVolumeClaim{ObjectMeta: named, Spec: core.PersistentVolumeClaimSpec{
		AccessModes: modes, VolumeName: name, Resources: core.VolumeResourceRequirements{Requests: size},
	}}, meta.CreateOptions{})
	require.NoError(c.t, err)
	c.createPod(name, func(pod *core.Pod) {
		pod.Spec.Volumes = []core.Volume{{Name: name, PersistentVolumeClaim: &core.PersistentVolumeClaimVolumeSource{ClaimName: name}}}
		pod.Spec.Containers[0].VolumeMounts = []core.VolumeMount{{Name: name, MountPath: "/data"}}
	})
}
