//go:build linux

package smoke

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
	"github.com/nodectl/nodectl/smoke-test/bed/mirror"
)

const (
	registryPassword = `pa"ss w0rd`
	bundledImage     = "bundle.test/app:1"
	// sandboxConfig is all that containerd needs for the bed itself.
	sandboxConfig = "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\"]\nrestrict_oom_score_adj = true\n"
)

// privateFleet is a cluster whose images are named after a registry that refuses everyone, and come from its mirror.
type privateFleet struct {
	*fleet
	origin, private *mirror.Private
	// registry is the origin's name, and registries the file's entry for it.
	registry, registries, originCA string
	// ctr runs containerd's own client on a host.
	ctr string
}

func newPrivateFleet(f *fleet, tokens bool) *privateFleet {
	p := &privateFleet{
		fleet: f, ctr: "ctr -n k8s.io ", origin: &mirror.Private{Username: "nobody"},
		private: &mirror.Private{Images: f.bed.Mirror, Username: "ci", Password: registryPassword, Tokens: tokens},
	}
	address, ca, err := f.bed.ServeHTTPS(p.private)
	require.NoError(f.t, err)
	p.registry, p.originCA, err = f.bed.ServeHTTPS(p.origin)
	require.NoError(f.t, err)
	p.registries = fmt.Sprintf(`registries: {%q: {mirrors: ["https://%s"], ca: ca.pem, username: ci, password: $PASSWORD}}`, p.registry, address)
	f.env = append(f.env, "PASSWORD="+registryPassword)
	f.writeFile("ca.pem", ca)
	archive, err := f.bed.Mirror.Archive("pause", "3.10.1", bundledImage)
	require.NoError(f.t, err)
	require.NoError(f.t, os.WriteFile(f.path("bundle.tar"), archive, 0o600))
	return p
}

// grow boots hosts that trust the origin, and that show their log if the test fails. Workers run Debian 13.
func (p *privateFleet) grow(controller string, workers ...string) []*bed.Host {
	hosts, t := p.fleet.grow(controller), p.t
	for _, role := range workers {
		hosts = append(hosts, p.growWith(bed.Debian13, role)...)
	}
	for _, h := range hosts {
		p.put(h, "/etc/ssl/certs/origin.pem", p.originCA)
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(h.Exec(context.Background(), "journalctl -o cat | grep -iE 'level=(error|warn)|pull' | cut -c 1-400 | tail -n 15"))
			}
		})
	}
	return hosts
}

// declare writes the file with these defaults. Its proxy refuses every connection.
func (p *privateFleet) declare(defaults ...string) {
	defaults = append(defaults, `environment: {HTTPS_PROXY: "`+bed.MirrorURL+`:1"}`)
	file := "spec:\n" + fmt.Sprintf(p.distro, p.version) + "  defaults: {" + strings.Join(defaults, ", ") + "}\n  hosts:\n"
	for _, h := range p.hosts {
		file += entry(h, p.roles[h], p.fields[h]...)
	}
	p.writeFile("cluster.yaml", file)
}

func (p *privateFleet) put(h *bed.Host, path, content string) {
	require.NoError(p.t, h.WriteFile(p.t.Context(), bed.File{Path: path, Content: content}))
}

func (p *privateFleet) startPod(h *bed.Host, name, image string) {
	p.api().createPod(name, func(pod *core.Pod) {
		pod.Spec.NodeName, pod.Spec.Containers[0].Image = h.Name, image
	})
}

func (p *privateFleet) requirePodRuns(h *bed.Host, name, image string) {
	p.startPod(h, name, image)
	require.Equal(p.t, h.Name, p.api().runningOn(name))
}

// requireSecret checks that the password went only to the mirror, and is in no output, log or file that any user can read.
func (p *privateFleet) requireSecret(h *bed.Host, shown result) {
	p.startPod(h, "absent", p.registry+"/absent:1")
	eventually(p.t, "containerd falls back to the registry itself", func() bool { return p.origin.Requests.Load() > 0 })
	require.Positive(p.t, p.private.Served.Load())
	readable := p.sh(h, `journalctl -o cat; find /etc/containerd /etc/k0s /etc/systemd /run/k0s/*.toml /run/nodectl /var/lib/nodectl -type f -perm -o=r -exec cat {} + 2>/dev/null || :`)
	require.Contains(p.t, readable, "Written by nodectl")
	for _, secret := range []string{"w0rd", base64.StdEncoding.EncodeToString([]byte("ci:" + registryPassword))} {
		require.False(p.t, strings.Contains(shown.stdout+shown.stderr+readable, secret), secret)
	}
	require.Zero(p.t, p.origin.Logins.Load())
}

func (p *privateFleet) bundled(h *bed.Host) string {
	return p.sh(h, p.ctr+"images list name=="+bundledImage)
}

func (p *privateFleet) loadsRemovedImage(h *bed.Host) {
	require.Contains(p.t, p.bundled(h), "pinned=pinned")
	before := p.processes(h)
	p.sh(h, p.ctr+"images remove "+bundledImage)
	require.Contains(p.t, p.ok("apply").stdout, "+ image "+bundledImage)
	require.Contains(p.t, p.bundled(h), "pinned=pinned")
	require.Equal(p.t, before, p.processes(h))
	p.settled()
}

// refusedConfigs gives every host a bad config at a path, and checks that it stops at the first.
func (p *privateFleet) refusedConfigs(path string, defaults ...string) {
	state := `cat ` + path + ` /etc/containerd/certs.d/*/hosts.toml 2>/dev/null || :`
	last := p.hosts[len(p.hosts)-1]
	config := sandboxConfig + "%s\n[plugins.\"io.containerd.grpc.v1.cri\".registry]\nconfig_path = \"/etc/containerd/certs.d\"\n"
	for _, c := range []struct{ line, message string }{
		{"no value", "is not a valid config for containerd: line 4"},
		{`enable_selinux = "maybe"`, "containerd refuses " + path},
		{`stream_idle_timeout = "soon"`, `invalid stream idle timeout`},
	} {
		before, processes, began := p.onEach(p.hosts, state), p.processes(last), time.Now()
		p.declare(append(defaults, fmt.Sprintf("files: [{dst: %s, data: %q}]", path, fmt.Sprintf(config, c.line)))...)
		p.fails(words("apply --yes"), c.message)
		require.Less(p.t, time.Since(began), time.Minute)
		require.Equal(p.t, before, p.onEach(p.hosts, state))
		if len(p.hosts) > 1 {
			require.Equal(p.t, processes, p.processes(last))
		}
	}
	p.declare(defaults...)
	p.settled()
}

func TestKubeadmRuntime(t *testing.T) {
	takeTurn(t)
	p := newPrivateFleet(newKubeadmFleet(t, bed.DefaultVersion, false), true)
	p.distro = fmt.Sprintf("  kubeadm: {version: %%s, binaries: %q, cniPlugins: %q, config: [{kind: ClusterConfiguration, imageRepository: %q}]}\n",
		bed.ReleaseURL+"/%%v/bin/linux/%%p", bed.CNIPluginsURL, p.registry+"/k8s")
	hosts := p.grow("controller", "worker")
	worker, images := hosts[1], "images: [bundle.tar]"
	for _, h := range hosts {
		p.put(h, "/etc/containerd/config.toml", sandboxConfig)
	}
	p.listAddOns(p.registry + "/apps")
	var shown result

	p.requiredStep("a cluster installs from a mirror that wants a password", func() {
		p.declare(p.registries, images)
		require.Contains(p.t, p.fails(words("apply")).stdout, "change /etc/containerd/config.toml, which nodectl didn't write")
		shown = p.ok("apply", "--yes", "--debug")
		p.settled()
		p.requirePodRuns(worker, "pulled", p.registry+"/apps/pause:3.10.1")
		p.requirePodRuns(worker, "bundled", bundledImage)
		p.requireSecret(worker, shown)
		require.Regexp(p.t, `NO_PROXY=\S*10.96.0.0/12\S*10.77.0.0/16`, p.sh(worker, "systemctl show -p Environment containerd"))
	})
	p.step("that one apply brought manifests in the worst order", func() { p.requireAddOns(worker, shown) })
	p.step("pods run although Debian 13's containerd looks elsewhere for CNI plugins", func() {
		require.Contains(p.t, p.sh(worker, "containerd --version"), " 1.7.")
		require.Contains(p.t, p.sh(worker, "containerd config default"), `bin_dir = "/usr/lib/cni"`)
		require.Contains(p.t, p.sh(worker, "test ! -e /usr/lib/cni/ptp; containerd config dump"), `bin_dir = "/opt/cni/bin"`)
	})
	p.step("an image that was removed is loaded again", func() { p.loadsRemovedImage(worker) })
	p.step("a bad config reaches one host, which is put back", func() { p.refusedConfigs("/etc/containerd/config.toml", p.registries, images) })
	p.step("a file restarts its unit", p.restartsUnit)
	p.step("the pause image follows imageRepository", func() {
		p.sh(worker, "sed -i '/^sandbox_image/s|/k8s/|/old/|' /etc/containerd/config.toml; systemctl restart containerd")
		p.declare(p.registries, images)
		require.Contains(p.t, p.ok("apply", "--yes").stdout, "pause image's repository: "+p.registry+"/old -> "+p.registry+"/k8s")
		p.requirePodRuns(worker, "later", bundledImage)
		require.NotContains(p.t, p.sh(worker, p.ctr+"containers list"), "/old/pause")
		p.settled()
	})
	p.step("what the file drops goes", func() {
		p.put(worker, "/etc/containerd/certs.d/theirs.test/hosts.toml", "# theirs\n")
		p.fields[hosts[0]] = []string{p.registries}
		p.declare()
		p.fails(words("apply"), "restarts 1 host")
		p.ok("apply", "--yes")
		require.Equal(p.t, "theirs.test", p.sh(worker, "ls /etc/containerd/certs.d"))
		require.NotContains(p.t, p.sh(worker, "cat /etc/containerd/config.toml"), "password")
		require.Contains(p.t, p.bundled(worker), bundledImage)
		require.NotContains(p.t, p.bundled(worker), "pinned")
		p.settled()
	})
	p.step("a stopped kubelet fails the run", func() {
		p.sh(worker, "systemctl stop kubelet")
		p.fails(words("apply"), "host "+worker.Address, "kubelet.service is not running")
	})
	p.step("a wiped host keeps no password", func() {
		const secrets = "grep -rlE 'w0rd|Written by nodectl' /etc/containerd /var/lib/nodectl || :"
		require.Contains(p.t, p.sh(hosts[0], secrets), "config.toml")
		p.ok("reset", "--yes")
		require.Empty(p.t, p.sh(hosts[0], secrets))
	})
}

func (p *privateFleet) restartsUnit() {
	const unit = `[Service]\nExecStart=sh -c 'cp /etc/agent.conf /run/agent.read; grep -q good /etc/agent.conf || { echo no good line; exit 1; }; exec sleep 1d'\n`
	declare := func(conf string) {
		p.declare(p.registries, "images: [bundle.tar]", `files: [{dst: /etc/agent.conf, data: "`+conf+`\n", restart: agent},`+
			`{dst: /etc/systemd/system/agent.service, data: "`+unit+`", restart: agent}, {dst: /root/agent.key, data: "key of `+conf+`"}]`)
	}
	first, read := p.hosts[0], "systemctl -q is-active agent; cat /run/agent.read"
	processes := p.processes(p.hosts...)
	declare("good 1")
	p.fails(words("apply"), "restarts a service on 2 hosts")
	p.ok("apply", "--yes")
	require.Equal(p.t, []string{"good 1", "good 1"}, p.onEach(p.hosts, read))
	require.Equal(p.t, processes, p.processes(p.hosts...))

	declare("bad")
	shown := p.fails(words("apply --yes"), "agent.service doesn't stay up", "no good line", "the host has its old settings again").stdout
	require.Regexp(p.t, `-good 1\n +\+bad`, shown)
	require.Contains(p.t, shown, "file /root/agent.key (content hidden)")
	require.NotContains(p.t, shown, "key of")
	require.Equal(p.t, []string{"good 1\ngood 1", "good 1\ngood 1"}, p.onEach(p.hosts, read+" /etc/agent.conf"))

	// The probe that follows the upload runs ip, which holds the run until it is killed.
	declare("good 2")
	p.shim(first, "ip", `if grep -q 2 /etc/agent.conf; then touch /run/held; while [ -e /run/held ]; do sleep 0.1; done; fi; exec /bin/ip "$@"`)
	run := p.start("", "apply", "--yes")
	p.sh(first, "timeout 60 sh -c 'until [ -e /run/held ]; do sleep 0.1; done'")
	require.NoError(p.t, run.Process.Kill())
	run.wait()
	p.sh(first, "rm /usr/local/sbin/ip /run/held")
	require.Equal(p.t, "good 1\ngood 2", p.sh(first, read+" /etc/agent.conf"))
	p.ok("apply", "--yes")
	require.Equal(p.t, []string{"good 2", "good 2"}, p.onEach(p.hosts, read))
	p.settled()
}

func TestK0sRuntime(t *testing.T) {
	takeTurn(t)
	p := newPrivateFleet(newK0sFleet(t), false)
	p.ctr = "ctr -a /run/k0s/containerd.sock -n k8s.io "
	h := p.grow("controller+worker")[0]
	p.fields[h] = []string{"k0sBinaryPath: " + bed.RequireK0s(t), `installFlags: ["` + bed.K0sControllerFlag + `"]`}
	images := "images: [bundle.tar]"

	p.requiredStep("a host installs from a mirror that wants a password", func() {
		p.declare(p.registries, images)
		p.fails(words("apply"), "bed.toml: it sets registry.mirrors")
		p.put(h, "/etc/k0s/containerd.d/bed.toml", sandboxConfig+`sandbox_image = "`+p.registry+`/pause:3.10.1"`)
		shown := p.ok("apply", "--debug")
		p.settled()
		p.requirePodRuns(h, "bundled", bundledImage)
		p.requireSecret(h, shown)
	})
	p.step("an image that was removed is loaded again", func() { p.loadsRemovedImage(h) })
	p.step("a bad drop-in is put back", func() { p.refusedConfigs("/etc/k0s/containerd.d/more.toml", p.registries, images) })
	p.step("what the file drops goes", func() {
		p.declare()
		p.ok("apply", "--yes")
		require.Equal(p.t, "/etc/k0s/containerd.d/bed.toml", p.sh(h, "find /etc/containerd/certs.d /etc/k0s/containerd.d /var/lib/k0s/images -mindepth 1"))
		require.NotContains(p.t, p.bundled(h), "pinned")
		p.settled()
	})
	p.step("a wiped host keeps no password", func() {
		p.declare(p.registries)
		p.ok("apply", "--yes")
		require.Contains(p.t, p.sh(h, "cat /etc/containerd/certs.d/*/hosts.toml"), "Authorization")
		p.ok("reset", "--yes")
		require.Empty(p.t, p.sh(h, "ls /etc/containerd/certs.d"))
	})
}
