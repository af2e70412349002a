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
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// configure gives a kubeadm fleet these documents and no others. The ClusterConfiguration gets the fields in cluster.
func (f *fleet) configure(endpoint, cluster string, documents ...string) {
	head, _, _ := strings.Cut(f.distro, "    config:\n")
	documents = append(documents, "{kind: ClusterConfiguration, networking: {podSubnet: 10.244.0.0/16}, "+cluster+"}")
	f.distro = head + "    config:\n      - " + strings.Join(documents, "\n      - ") + "\n"
	if endpoint != "" {
		f.distro += "    endpoint: " + endpoint + "\n"
	}
	f.save()
}

// commandLines returns a part's command line and environment on each host.
func (s *site) commandLines(part string, hosts ...*bed.Host) []string {
	return s.onEach(hosts, fmt.Sprintf(`pid=$(pgrep -x %.15s); cat /proc/$pid/cmdline /proc/$pid/environ | tr '\0' ' '`, part))
}

func (s *site) pids(part string, hosts ...*bed.Host) []string {
	return s.onEach(hosts, fmt.Sprintf("pgrep -x %.15s", part))
}

func (c cluster) stored(name string) string {
	stored, err := c.CoreV1().ConfigMaps("kube-system").Get(c.t.Context(), name, meta.GetOptions{})
	require.NoError(c.t, err)
	return fmt.Sprint(stored.Data)
}

func (c cluster) maxPods(h *bed.Host) int64 { return c.node(h.Name).Status.Capacity.Pods().Value() }

// servesName reports whether a controller's running API server has a name in its certificate.
func (s *site) servesName(h *bed.Host, name string) bool {
	_, err := h.Exec(s.t.Context(), fmt.Sprintf("curl -sS --cacert /etc/kubernetes/pki/ca.crt --resolve %[1]s:6443:127.0.0.1 https://%[1]s:6443/livez", name))
	return err == nil
}

// watchAPI fails the test if ever none of the controllers can read from etcd, until it is stopped.
func (f *fleet) watchAPI(controllers []*bed.Host) (stop func()) {
	var apis []cluster
	for _, h := range controllers {
		apis = append(apis, f.cluster(h))
	}
	answered, silent := 0, 0
	halt := meanwhile(f.t, func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			if slices.ContainsFunc(apis, func(api cluster) bool {
				request, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
				defer cancel()
				_, err := api.CoreV1().Namespaces().Get(request, "default", meta.GetOptions{})
				return err == nil
			}) {
				answered++
			} else {
				silent++
			}
		}
	})
	return func() {
		halt()
		require.Greater(f.t, answered, 10)
		require.Zero(f.t, silent)
	}
}

// requireQuietRun checks that apply has nothing to do, writes nothing and takes one session on each host.
func (s *site) requireQuietRun(hosts ...*bed.Host) {
	sessions := func() []string {
		return s.onEach(hosts, "journalctl --sync; journalctl -t sudo -o cat | grep -c 'sh -s' || :")
	}
	s.settled()
	files, before := s.files(hosts...), sessions()
	require.Contains(s.t, s.ok("apply").stdout, "No changes")
	for i, after := range sessions() {
		require.Equal(s.t, "1", s.sh(hosts[i], "echo $(("+after+" - "+before[i]+"))"), "sessions on %s", hosts[i].Name)
	}
	require.Equal(s.t, files, s.files(hosts...))
}

func TestKubeadmSettings(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, bed.DefaultVersion, false)
	hosts := f.grow("controller", "worker", "controller", "controller")
	first, worker := hosts[0], hosts[1]
	controllers := []*bed.Host{first, hosts[2], hosts[3]}
	const (
		audit = `extraVolumes: [{name: audit, hostPath: /etc/audit.yaml, mountPath: /etc/audit.yaml, readOnly: true}], ` +
			`extraArgs: [{name: audit-policy-file, value: /etc/audit.yaml}, {name: audit-log-path, value: "-"}`
		plain = "apiServer: {" + audit + "]}"
	)
	kubelet := "{kind: KubeletConfiguration, readOnlyPort: 0, imageMinimumGCAge: 180s"
	setDefaults := func(level, more string) {
		f.options = `  defaults: {files: [{dst: /etc/audit.yaml, data: "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: ` + level + `}]"}], ` + more + "}\n"
		f.save()
	}
	setDefaults("None", "")

	f.requiredStep("a cluster of an earlier nodectl has an empty plan", func() {
		f.hosts = hosts[:2]
		f.configure("", plain, kubelet+"}")
		if released := os.Getenv(releasedVariable); released != "" {
			f.applyWith(released)
		} else {
			f.ok("apply")
			f.onEach(f.hosts, "rm -f /var/lib/nodectl/*settings")
		}
		f.requireQuietRun(f.hosts...)
	})
	f.requiredStep("one controller with no endpoint grows to three", func() {
		f.hosts, kubelet = hosts, kubelet+", podsPerCore: 90"
		f.configure(f.balancer.Address, plain, kubelet+"}")
		f.ok("apply", "--yes")
		f.requireWhole()
		require.ElementsMatch(f.t, addresses(controllers...), f.etcdMembers())
		require.Contains(f.t, f.sh(worker, "cat /etc/kubernetes/kubelet.conf"), "server: https://"+f.balancer.Address)
		require.Contains(f.t, f.sh(hosts[3], "cat /var/lib/kubelet/config.yaml"), "podsPerCore: 90")
		require.Contains(f.t, f.api().stored("kube-proxy"), "server: https://"+f.balancer.Address)
	})
	f.step("settings change, and return to their defaults", func() {
		api, etcds := f.api(), f.pids("etcd", controllers...)
		f.sh(first, `sed -i 's/^    - --allow-privileged=true/&\n    - --v=1/' /etc/kubernetes/manifests/kube-apiserver.yaml`)
		f.configure(f.balancer.Address, `apiServer: {certSANs: [api.example.com], `+audit+`, {name: event-ttl, value: 2h}]}`, kubelet+", maxPods: 50}")
		plan := f.fails(words("apply"), "restarts 4 hosts").stdout
		for _, line := range []string{"extraArgs.event-ttl: (not set) -> 2h", "(not set) -> api.example.com", "maxPods: (not set) -> 50"} {
			require.Contains(f.t, plan, line)
		}
		require.Regexp(f.t, `- +- --v=1`, plan, "the hand edit that would be lost")

		const stopsByTheKubelet = "journalctl --sync; journalctl -u containerd | grep -c 'with signal terminated' || :"
		stop, stops := f.watchAPI(controllers), f.onEach(controllers, stopsByTheKubelet)
		f.ok("apply", "--yes")
		require.Equal(f.t, stops, f.onEach(controllers, stopsByTheKubelet), "an API server got a second signal")
		f.requireQuietRun(hosts...)
		for i, line := range f.commandLines("kube-apiserver", controllers...) {
			require.Contains(f.t, line, "--event-ttl=2h")
			require.True(f.t, f.servesName(controllers[i], "api.example.com"))
		}
		for _, h := range hosts {
			require.EqualValues(f.t, 50, api.maxPods(h))
		}
		require.Regexp(f.t, `(?s)api.example.com.*event-ttl`, api.stored("kubeadm-config"))
		require.Equal(f.t, etcds, f.pids("etcd", controllers...))

		f.configure(f.balancer.Address, plain, kubelet+"}")
		f.ok("apply", "--yes")
		stop()
		f.settled()
		for i, line := range f.commandLines("kube-apiserver", controllers...) {
			require.NotContains(f.t, line, "--event-ttl")
			require.False(f.t, f.servesName(controllers[i], "api.example.com"))
		}
		for _, h := range hosts {
			require.EqualValues(f.t, 110, api.maxPods(h))
		}
		require.NotRegexp(f.t, `api.example.com|event-ttl|maxPods`, api.stored("kubeadm-config")+api.stored("kubelet-config"))
	})
	f.step("a bad setting is undone", func() {
		api := f.api()
		requireUndone := func(message string) {
			state := func() []string {
				return slices.Concat(f.pids("kube-apiserver", controllers[1:]...), f.processes(hosts[1:]...), []string{api.stored("kubeadm-config")},
					f.onEach(controllers, "cat /etc/kubernetes/manifests/* /etc/default/kubelet /etc/audit.yaml 2>/dev/null | cksum"))
			}
			before, began := state(), time.Now()
			f.fails(words("apply --yes"), "host "+first.Address+": roll controllers: ", message, "has its old settings again")
			require.Less(f.t, time.Since(began), time.Minute)
			require.Equal(f.t, before, state())
			setDefaults("None", "")
			f.configure(f.balancer.Address, plain, kubelet+"}")
			// Without consent it restarts nothing. The worker's copy of the policy, which nothing reads, goes back.
			require.Contains(f.t, f.runbook("A setting is bad"), "No changes")
		}
		f.configure(f.balancer.Address, `apiServer: {`+audit+`, {name: event-tll, value: 2h}]}`, kubelet+"}")
		requireUndone("unknown flag: --event-tll")
		setDefaults("None", "installFlags: [--max-podz=50]")
		requireUndone("unknown flag: --max-podz")
		setDefaults("Loud", "")
		requireUndone(`Unsupported value: \"Loud\"`)
	})
	f.step("etcd, kube-proxy and proxy variables", func() {
		setDefaults("None", "environment: {HTTP_PROXY: 'http://user:hush@127.0.0.1:1', NO_PROXY: 10.0.0.0/8}")
		f.configure(f.balancer.Address, plain+`, etcd: {local: {extraArgs: [{name: max-wals, value: "7"}]}}`, kubelet+"}", "{kind: KubeProxyConfiguration, mode: nftables}")
		require.NotContains(f.t, f.ok("apply", "--yes").String(), "hush")
		f.settled()
		for _, line := range f.commandLines("etcd", controllers...) {
			require.Contains(f.t, line, "--max-wals=7")
		}
		for _, line := range slices.Concat(f.commandLines("kube-scheduler", controllers...), f.commandLines("kube-proxy", hosts...)) {
			require.Contains(f.t, line, "HTTP_PROXY=http://user:hush@127.0.0.1:1")
		}
		require.Contains(f.t, f.sh(worker, "cat /proc/$(pgrep -x kube-proxy)/root/var/lib/kube-proxy/config.conf"), "mode: nftables")
		eventually(f.t, "kube-proxy has written its rules with nft", func() bool {
			return strings.Contains(f.sh(worker, "nsenter --target $(pgrep -ox kube-proxy) --mount /usr/sbin/nft list ruleset || :"), "default/kubernetes/tcp/https")
		})
	})
	f.step("the cluster survives losing the first controller", func() {
		require.NoError(f.t, first.Stop())
		require.NoError(f.t, f.bed.Command(f.t.Context(), "ip", "neigh", "flush", "to", first.Address).Run())
		api := f.cluster(controllers[1])
		eventually(f.t, "etcd has a leader", func() bool {
			_, err := api.CoreV1().ServiceAccounts("default").Get(f.t.Context(), "default", meta.GetOptions{})
			return err == nil
		})
		api.createPod("after", func(*core.Pod) {})
		require.Equal(f.t, worker.Name, api.runningOn("after"))
	})
}

func TestSettingsWithAnUpgrade(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, bed.PreviousVersion, false)
	const (
		patched = "{kind: InitConfiguration, patches: {directory: /etc/patches}}"
		label   = `{dst: /etc/patches/kube-scheduler.yaml, data: "metadata: {labels: {patched: at-install}}"}`
	)
	h := f.grow("single")[0]
	f.requiredStep("patches are applied at the install", func() {
		f.options = "  defaults: {files: [" + label + "]}\n"
		f.configure("", "", patched)
		f.ok("apply")
		require.Contains(f.t, f.sh(h, "cat /etc/kubernetes/manifests/kube-scheduler.yaml"), "patched: at-install")
		f.requireQuietRun(h)
	})
	f.step("a new patch restarts its part alone", func() {
		others := f.pids("kube-apiserver", h)
		f.options = `  defaults: {files: [` + label + `, {dst: /etc/patches/kube-scheduler1+json.yaml, data: "[{op: add, path: /spec/containers/0/command/-, value: --v=1}]"}, ` +
			`{dst: /etc/patches/kubeletconfiguration.yaml, data: "podsPerCore: 90"}]}` + "\n"
		f.save()
		f.ok("apply", "--yes")
		require.Contains(f.t, f.commandLines("kube-scheduler", h)[0], "--v=1")
		require.Contains(f.t, f.sh(h, "cat /var/lib/kubelet/config.yaml"), "podsPerCore: 90")
		require.Equal(f.t, others, f.pids("kube-apiserver", h))
		f.requireQuietRun(h)
	})
	f.step("a manifest that can't be written leaves all running", func() {
		const manifests = "/etc/kubernetes/manifests"
		server := f.pids("kube-apiserver", h)
		f.sh(h, "mount --bind -o ro "+manifests+" "+manifests)
		f.configure("", "apiServer: {extraArgs: [{name: event-ttl, value: 3h}]}", patched)
		f.fails(words("apply --yes"), "roll controllers: ", "Read-only file system")
		f.sh(h, "umount --lazy "+manifests)
		require.Equal(f.t, "active", f.sh(h, "systemctl is-active kubelet || :"))
		require.Equal(f.t, server, f.pids("kube-apiserver", h))
	})
	f.step("one run upgrades and applies settings", func() {
		f.version = bed.DefaultVersion
		f.configure("", "apiServer: {extraArgs: [{name: event-ttl, value: 2h}]}", patched, "{kind: KubeletConfiguration, maxPods: 50}",
			"{kind: UpgradeConfiguration, apply: {etcdUpgrade: false, imagePullPolicy: Never, skipPhases: [addon/kube-proxy]}}")
		const leftAlone = "cat /etc/kubernetes/manifests/etcd.yaml /etc/kubernetes/pki/front-proxy-client.crt; " + kubectl + "get daemonset kube-proxy -o jsonpath={..image}"
		f.sh(h, "rm /etc/kubernetes/pki/front-proxy-ca.key")
		before := f.sh(h, leftAlone)
		f.ok("apply", "--yes")
		f.settled()
		require.Equal(f.t, before, f.sh(h, leftAlone))
		require.Contains(f.t, f.commandLines("kube-scheduler", h)[0], "--v=1")
		require.Contains(f.t, f.commandLines("kube-apiserver", h)[0], "--event-ttl=2h")
		require.EqualValues(f.t, 50, f.api().maxPods(h))
		require.Regexp(f.t, "(?s)event-ttl.*kubernetesVersion: "+bed.DefaultVersion, f.api().stored("kubeadm-config"))
	})
}

func TestK0sDynamicConfig(t *testing.T) {
	takeTurn(t)
	f := newK0sFleet(t)
	f.distro = strings.Replace(f.distro, "    config:\n", "    dynamicConfig: true\n    config:\n", 1)
	h, plain := f.grow("controller")[0], f.distro
	profiles := func() string {
		return f.sh(h, "k0s kubectl -n kube-system get clusterconfig k0s -o jsonpath={.spec.workerProfiles}")
	}
	f.ok("apply")
	f.settled()
	processes := f.processes(h)

	f.distro = strings.Replace(plain, "      spec:\n", "      spec:\n        workerProfiles: [{name: small, values: {maxPods: 20}}]\n", 1)
	f.save()
	require.Contains(t, f.fails(words("apply"), "stored settings").stdout, "config spec.workerProfiles: (not set) -> ")
	f.ok("apply", "--yes")
	f.settled()
	require.Contains(t, profiles(), `"maxPods":20`)
	adopted, _ := f.adopt("ops@" + h.Address)
	require.Regexp(t, `(?s)dynamicConfig: true.*maxPods: 20`, adopted)
	require.NotContains(t, adopted, "image", "the default images would be pinned")

	f.distro = plain
	f.save()
	f.ok("apply", "--yes")
	f.settled()
	require.Empty(t, profiles())
	require.Equal(t, processes, f.processes(h))
}
