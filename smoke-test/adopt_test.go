//go:build linux

package smoke

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/smoke-test/bed"
)

// handConfig has settings of every kind. Each secret has "hush" in it.
const handConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: ` + bed.PreviousVersion + `
clusterName: prod
controlPlaneEndpoint: %s:6443
networking: {podSubnet: 10.244.0.0/16}
apiServer:
  certSANs: [api.example.com]
  extraArgs: [{name: audit-log-maxsize, value: "100000"}, {name: enable-bootstrap-token-auth, value: "true"}]
  extraEnvs: [{name: GOGC, value: "90"}, {name: VAULT_ROLE, value: hush1}]
  extraVolumes: [{name: extra, hostPath: /srv/extra, mountPath: /srv/extra, pathType: DirectoryOrCreate}]
scheduler:
  extraEnvs: [{name: HTTP_PROXY, value: "http://user:hush2@127.0.0.1:1"}]
etcd: {local: {extraArgs: [{name: max-wals, value: "7"}]}}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 60
serializeImagePulls: false
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}
`

// handWorker is the worker's Node, whose name is not the host's.
const handWorker = "edge-7"

// buildByHand makes a cluster of the previous version with kubeadm alone.
func (s *site) buildByHand(controller, worker *bed.Host) cluster {
	require.NoError(s.t, bed.Each([]*bed.Host{controller, worker}, func(h *bed.Host) error {
		_, err := h.Exec(s.t.Context(), fmt.Sprintf(`cd /usr/bin
			for name in kubeadm kubelet; do rm $name; curl -fsSO %s/%s/bin/linux/amd64/$name; chmod +x $name; done
			echo 'KUBELET_EXTRA_ARGS=--node-ip=%s --node-labels=example.com/pool=metal --image-gc-high-threshold=95' >/etc/default/kubelet
			systemctl --quiet enable kubelet`, bed.ReleaseURL, bed.PreviousVersion, h.Address))
		return err
	}))
	join := s.sh(controller, "cat >/root/kubeadm.yaml <<'END'\n"+fmt.Sprintf(handConfig, controller.Address)+
		"END\nkubeadm init --config /root/kubeadm.yaml >&2\nkubeadm token create --print-join-command")
	s.sh(worker, join+" --node-name "+handWorker)
	api := s.cluster(controller)
	for _, name := range []string{controller.Name, handWorker} {
		eventually(s.t, name+" is Ready", func() bool {
			return api.has(name) && slices.ContainsFunc(api.node(name).Status.Conditions, func(c core.NodeCondition) bool { return c.Type == core.NodeReady && c.Status == core.ConditionTrue })
		})
		api.patch(name, `{"metadata": {"labels": {"site": "north"}}}`)
	}
	api.patch(handWorker, `{"metadata": {"labels": {"rack": "r7"}, "annotations": {"example.com/token": "hush3"}}}`)
	return api
}

// adopt saves the file that init --adopt writes, and checks that it has no secret and that its first plan is empty.
func (s *site) adopt(args ...string) (file string, loaded *config.Cluster) {
	s.t.Helper()
	r := s.ok(append([]string{"init", "--adopt"}, args...)...)
	require.NotContains(s.t, r.String(), "hush")
	s.writeFile("cluster.yaml", r.stdout)
	s.settled()
	loaded, err := loader.Load([]config.Source{{Data: []byte(r.stdout)}}, nil)
	require.NoError(s.t, err)
	return r.stdout, loaded
}

// withSSHConfig returns the same site for a user who has only this ssh_config.
func (s *site) withSSHConfig(format string, args ...any) *site {
	other := s.in(s.t)
	other.dir = s.t.TempDir()
	other.env = []string{"HOME=" + other.dir}
	require.NoError(s.t, os.Mkdir(other.path(".ssh"), 0o700))
	other.writeFile(".ssh/config", fmt.Sprintf(format, args...))
	return other
}

func TestSettingsOfAHandBuiltCluster(t *testing.T) {
	takeTurn(t)
	f := &fleet{site: newSite(t), version: bed.PreviousVersion}
	hosts := f.add(bed.Prepared, 2)
	controller, worker := hosts[0], hosts[1]
	api := f.buildByHand(controller, worker)
	target := "ops@" + controller.Address
	// No later scenario depends on one of these, so a failure doesn't stop the test.
	check := func(name string, scenario func()) {
		t.Run(name, func(inner *testing.T) {
			f.t = inner
			scenario()
		})
		f.t = t
	}

	check("adopting changes nothing, and the first plan is empty", func() {
		processes, files := f.processes(hosts...), f.files(hosts...)
		file, c := f.adopt(target)
		require.Equal(f.t, processes, f.processes(hosts...))
		require.Equal(f.t, files, f.files(hosts...))
		require.Equal(f.t, []string{"prod", bed.PreviousVersion, controller.Address + ":6443"}, []string{c.Name, c.Version(), c.Kubeadm.Endpoint})
		for _, text := range words(`podSubnet api.example.com audit-log-maxsize enable-bootstrap-token-auth GOGC /srv/extra max-wals maxPods serializeImagePulls
			maxPerCore extraEnvs.VAULT_ROLE, extraEnvs.HTTP_PROXY, rack=r7 --own`) {
			require.Contains(f.t, file, text)
		}
		require.NotRegexp(f.t, `serviceSubnet|cgroupDriver|clusterDNS|imageRepository|0s|differs|checked`, file)
		for i, h := range c.Hosts {
			require.Equal(f.t, []config.Role{config.Controller, config.Worker}[i], h.Role)
			require.Equal(f.t, []string{controller.Name, handWorker}[i], h.Hostname)
			require.Equal(f.t, &config.SSH{Address: hosts[i].Address, User: "ops"}, h.SSH)
			require.Equal(f.t, hosts[i].Address, h.PrivateAddress)
			require.Equal(f.t, []string{"--image-gc-high-threshold=95"}, h.InstallFlags)
			require.Equal(f.t, c.Groups, h.Groups)
		}
		require.Len(f.t, c.Groups[0].Rules.Install, 1)
		require.Len(f.t, c.Groups[0].Rules.Apply, 2)
		f.fails(words("init --adopt ops@"+worker.Address), "is a worker")
	})
	check("adopting follows ssh_config, and says which host it can't log in to", func() {
		const alias = "Host cp\nHostName %s\nUser ops\nIdentityFile %s\n"
		other := f.withSSHConfig(alias, controller.Address, f.bed.KeyPath)
		_, c := other.adopt("cp")
		require.Equal(f.t, &config.SSH{Address: worker.Address, User: "ops", Options: map[string]string{"IdentityFile": f.bed.KeyPath}}, c.Hosts[1].SSH)

		other.sh(worker, `sed -i 's/^/from="`+controller.Address+`" /' /etc/ssh/bed_authorized_keys`)
		unblock := func() { other.sh(worker, `sed -i 's/^from="[^"]*" //' /etc/ssh/bed_authorized_keys`) }
		defer unblock()
		_, c = other.adopt("cp")
		unblock()
		require.Equal(f.t, &config.SSH{Address: "cp"}, c.Hosts[1].SSH.Bastion)

		other.writeFile(".ssh/known_hosts", controller.Address+" "+f.sh(controller, "cat /etc/ssh/*ed25519*.pub")+"\n")
		other.writeFile(".ssh/config", fmt.Sprintf(alias, controller.Address, f.bed.KeyPath)+"StrictHostKeyChecking yes\n")
		file, c := other.adopt("cp")
		require.False(f.t, c.Hosts[1].Reachable())
		require.Regexp(f.t, `(?s)# no login worked.*key.*hostname: `+handWorker+`.*rack=r7`, file)
	})
	check("adopting names the hand edits that an upgrade would lose", func() {
		const kubelet, scheduler = "/var/lib/kubelet/config.yaml", "/etc/kubernetes/manifests/kube-scheduler.yaml"
		f.sh(worker, "cp "+kubelet+" /root/saved; sed -i 's/^maxPods: .*/maxPods: 70/' "+kubelet)
		f.sh(controller, "cp "+scheduler+` /root/saved; sed -i 's/^    - --leader-elect=true/&\n    - --v=1/' `+scheduler)
		defer f.sh(worker, "cat /root/saved >"+kubelet)
		defer f.sh(controller, "cat /root/saved >"+scheduler)
		file, _ := f.adopt(target)
		notes := strings.Join(words(strings.ReplaceAll(file, "#", "")), " ")
		require.Contains(f.t, notes, "left out KubeletConfiguration.maxPods, because its stored value isn't in use on "+handWorker)
		require.Contains(f.t, notes, kubelet+" differs from the cluster's stored settings in maxPods.")
		require.Contains(f.t, notes, scheduler+" differs from the cluster's stored settings in --v.")
	})
	check("an adopted install label can be owned and pruned", func() {
		file, _ := f.adopt(target)
		f.ok("apply", "--own")
		f.settled("--own")
		f.writeFile("cluster.yaml", strings.Replace(file, "install:\n          - example.com/pool=metal", "install: []", 1))
		f.ok(words("apply --prune --yes")...)
		require.NotContains(f.t, f.sh(worker, "cat /etc/default/kubelet"), "metal")
	})
	f.step("the upgrade keeps the cluster's settings", func() {
		file, _ := f.adopt(target)
		f.version = bed.DefaultVersion
		f.writeFile("cluster.yaml", strings.Replace(file, "version: "+bed.PreviousVersion, "version: "+f.version+"\n    binaries: "+bed.ReleaseURL+"/%v/bin/linux/%p", 1))
		f.ok("apply", "--yes")
		f.settled()
		for i, name := range []string{controller.Name, handWorker} {
			require.Equal(f.t, f.version, api.node(name).Status.NodeInfo.KubeletVersion)
			require.EqualValues(f.t, 60, api.node(name).Status.Capacity.Pods().Value())
			require.Contains(f.t, f.kubeletArgs(hosts[i]), "--image-gc-high-threshold=95")
		}
		require.Contains(f.t, f.sh(controller, "cat /etc/kubernetes/manifests/kube-apiserver.yaml"), "kube-apiserver:"+f.version)
		for _, text := range words("--audit-log-maxsize=100000 GOGC=90 VAULT_ROLE=hush1") {
			require.Contains(f.t, f.commandLines("kube-apiserver", controller)[0], text)
		}
		require.Contains(f.t, f.commandLines("etcd", controller)[0], "--max-wals=7")
		require.Contains(f.t, f.commandLines("kube-scheduler", controller)[0], "hush2")
		require.Contains(f.t, api.stored("kube-proxy"), "maxPerCore: 0")
		require.True(f.t, f.servesName(controller, "api.example.com"))
	})
	f.step("settings are compared and changed", func() {
		declare := func(documents string) {
			f.write("spec:\n  kubeadm: {version: %s, config: [%s]}\n  hosts:\n%s", f.version, documents, entry(hosts[0], "controller")+entry(hosts[1], "worker"))
		}
		declare(`{kind: ClusterConfiguration, networking: {serviceSubnet: 10.96.0.0/12}, apiServer: {extraArgs: [{name: audit-log-maxsize, value: "100000"}]}},
		     {kind: KubeletConfiguration, cgroupDriver: systemd, protectKernelDefaults: false}, {kind: KubeProxyConfiguration, bindAddress: 0.0.0.0}`)
		f.requireQuietRun(hosts...)

		declare(`{kind: ClusterConfiguration, networking: {serviceSubnet: 10.97.0.0/16}}`)
		f.fails(words("apply --yes"), "networking.serviceSubnet: 10.96.0.0/12 -> 10.97.0.0/16, but that can't change")
		declare(`{kind: KubeletConfiguration, maxPodz: 50}`)
		processes := f.processes(hosts...)
		f.fails(words("apply --yes"), `unknown field "maxPodz"`)
		require.Equal(f.t, processes, f.processes(hosts...))

		declare(`{kind: ClusterConfiguration, apiServer: {extraArgs: [{name: event-ttl, value: 2h}]}}`)
		f.ok("apply", "--yes")
		f.settled()
		require.Regexp(f.t, "--audit-log-maxsize=100000 .*--event-ttl=2h", f.commandLines("kube-apiserver", hosts[0])[0])
		require.Regexp(f.t, "(?s)audit-log-maxsize.*event-ttl", api.stored("kubeadm-config"))
		require.NotRegexp(f.t, `(?m)^[-+] `, f.sh(hosts[0], "kubeadm upgrade diff "+f.version), "kubeadm would write the same manifests")
	})
}
