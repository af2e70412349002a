//go:build linux

package smoke

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

const installed = `ls /usr/local/bin /opt/cni/bin /etc/kubernetes 2>/dev/null | grep -E 'kube|loopback|admin' || :; command -v containerd || :`

// shim stands in for a program, to give a host a fault that one sharing this machine's kernel can't have.
func (s *site) shim(h *bed.Host, program, script string) {
	require.NoError(s.t, h.WriteFile(s.t.Context(), bed.File{Path: "/usr/local/sbin/" + program, Content: "#!/bin/sh\n" + script + "\n"}))
	s.sh(h, "chmod +x /usr/local/sbin/"+program)
}

func TestPreflightReportsAllAndChangesNothing(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, bed.DefaultVersion, false)
	hosts := f.grow("controller", "worker", "worker", "worker", "worker")
	f.sh(hosts[0], "echo Port 22 >/etc/ssh/sshd_config.d/ports.conf; echo Port 6443 >>/etc/ssh/sshd_config.d/ports.conf; systemctl restart ssh")
	f.sh(hosts[1], "rm /etc/sudoers.d/*")
	f.sh(hosts[2], "hostname "+hosts[0].Name+"; echo "+f.sh(hosts[0], "cat /etc/machine-id")+" >/tmp/id; mount --bind /tmp/id /etc/machine-id")
	f.shim(hosts[2], "containerd", "echo containerd github.com/containerd/containerd v1.4.13 abc")
	// Mid-minute, since hosts tell whole seconds and their replies take time.
	f.shim(hosts[3], "date", `echo $(($(/bin/date +%s) + 630))`)
	f.sh(hosts[3], `printf 'Filename Type\n/swapfile file\n' >/tmp/swaps; mount --bind /tmp/swaps /proc/swaps
		echo s390x >/tmp/arch; if [ -e /proc/sys/kernel/arch ]; then mount --bind /tmp/arch /proc/sys/kernel/arch; fi`)
	f.shim(hosts[3], "uname", "echo s390x")
	f.sh(hosts[4], "mkdir -p /var/lib/rancher/k3s/agent")

	files := f.files(hosts...)
	f.fails(words("apply"), "port 6443 is in use", "host "+hosts[1].Address+": observe: cannot become root", "its name", "its machine ID",
		"containerd 1.4.13 is too old", "its clock is 10m", "swap is on", "s390x", "host "+hosts[4].Address+": plan: it belongs to a cluster")
	require.Equal(t, files, f.files(hosts...))
	f.fails(words("reset --yes --force --limit "+hosts[4].Address), "it belongs to a cluster that runs something else")
}

func TestNoSecondCluster(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, bed.DefaultVersion, true)
	hosts := f.grow("controller", "controller")
	f.fails(words("apply --limit "+hosts[1].Address), "--limit leaves out the controller")
	f.sh(hosts[1], "systemctl stop ssh")
	f.fails(words("apply"), "host "+hosts[1].Address+": connect")
	f.fails(words("apply --limit "+hosts[0].Address), "host "+hosts[1].Address+": connect")
	require.Empty(t, f.sh(hosts[0], installed))
}

func TestWrongChecksumInstallsNothing(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, bed.DefaultVersion, false)
	h := f.grow("single")[0]
	programs, err := bed.Programs(t.Context(), bed.DefaultVersion)
	require.NoError(t, err)
	dir := "/tampered/" + bed.DefaultVersion + "/bin/linux/amd64/"
	for _, name := range []string{"kubeadm", "kubectl", "kubelet"} {
		require.NoError(t, f.bed.Mirror.PublishFile(dir+name, programs+"/"+name))
		f.bed.Mirror.Publish(dir+name+".sha256", []byte(f.sh(h, "curl -fsS "+bed.ReleaseURL+"/"+bed.DefaultVersion+"/bin/linux/amd64/"+name+".sha256")))
	}
	f.bed.Mirror.Publish(dir+"kubelet", []byte("#!/bin/sh\necho Kubernetes "+bed.DefaultVersion+"\n"))
	f.distro = strings.Replace(f.distro, "/release/", "/tampered/", 1)
	for _, fields := range [][]string{nil, {"uploadBinary: true"}} {
		f.set(h, fields...)
		f.fails(words("apply"), "host "+h.Address+": stage: fetching", "kubelet: wrong checksum")
		require.Empty(t, f.sh(h, installed+"; ls -A /usr/local/bin"))
	}
}

// TestSingleHostFromLocalFiles also has mistakes in its file, a failed init, and no CNI until the end.
func TestSingleHostFromLocalFiles(t *testing.T) {
	takeTurn(t)
	s := newSite(t)
	h := s.add(bed.Bare, 1)[0]
	programs, err := bed.Programs(t.Context(), bed.DefaultVersion)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(s.path("config.toml"), []byte(bed.ContainerdConfig), 0o600))
	s.bed.Mirror.Publish("/motd", []byte("hello\n"))
	declare := func(flag, endpoint, timeout string) {
		s.write(`spec:
			  kubeadm: {version: %s, binaries: %q, cniPlugins: %q, endpoint: %q, config: [{kind: InitConfiguration, timeouts: {%s: 10s}}]}
			  hosts:
			%s`, bed.DefaultVersion, programs, bed.CNIPluginsURL, endpoint, timeout, entry(h, "single", "hostname: renamed", "privateInterface: eth0", "uploadBinary: true", "installFlags: ["+flag+"]",
			fmt.Sprintf(`files: [{src: config.toml, dstDir: /etc/containerd}, {src: "%s/motd", dst: "a b/$$x%%y", perm: "0640", user: ops}]`, bed.MirrorURL)))
	}
	declare("--v=1", "", "kubeletHealthChek")
	require.Contains(t, s.ok("plan").stdout, "+ file a b/$x%y")
	s.fails(words("apply"), "host renamed: stage: kubeadm refuses spec.kubeadm.config", `unknown field "timeouts.kubeletHealthChek"`)
	declare("--v=1", "api.invalid", "kubeletHealthCheck")
	s.fails(words("apply"), "https://api.invalid:6443 doesn't resolve on this host")
	declare("--no-such-flag=1", "", "kubeletHealthCheck")
	s.fails(words("apply"), "host renamed: initialise: ", "the log of kubelet.service ends", "unknown flag: --no-such-flag")

	declare("--v=1", "", "kubeletHealthCheck")
	s.fails(words("apply"), "wipes a failed install")
	require.Contains(t, s.ok("apply", "--yes").stdout, "the cluster has no CNI plugin yet")
	s.settled()
	api := s.cluster(h)
	require.NotContains(t, fmt.Sprint(api.taints("renamed")), "control-plane")
	require.Contains(t, s.kubeletArgs(h), "--node-ip="+h.Address)
	require.Equal(t, "hello\n640 ops", s.sh(h, `cd /home/ops; cat 'a b/$x%y'; stat -c '%a %U' 'a b/$x%y'`))

	s.sh(h, `echo edited >'/home/ops/a b/$x%y'`)
	require.Contains(t, s.ok("apply").stdout, "~ file a b/$x%y")
	s.settled()
	require.Contains(t, s.ok("kubeconfig").stdout, "server: https://"+h.Address+":6443")
}
