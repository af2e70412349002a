package fleet

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	workerFile     = `spec: {k0s: {}, hosts: [{role: controller, ssh: {address: c}}, {role: worker, ssh: {address: 10.77.1.2}, %s}]}`
	controllerFile = `spec: {k0s: {config: {spec: {telemetry: {enabled: false}, %s}}}, hosts: [{role: controller+worker, ssh: {address: 10.77.1.1}, %s}]}`
	customNetwork  = "network: {provider: custom}"
)

func TestK0sFacts(t *testing.T) {
	worker, _ := observe(t, fmt.Sprintf(workerFile, ""), fixture(t, "k0s-worker"))
	controller, _ := observe(t, fmt.Sprintf(controllerFile, customNetwork, ""), fixture(t, "k0s-controller"))

	require.Equal(t, map[config.Key]string{label("machine-type"): "train", label("b"): "2", taint("a", "PreferNoSchedule"): "b"}, worker.facts().Flags)
	require.Equal(t, []string{"h2", "10.77.1.1", "v1.34.3+k0s.0"}, []string{worker.facts().NodeName, worker.facts().APIServer, worker.facts().Version})
	require.Equal(t, plan.Member, worker.facts().State)
	require.NotEmpty(t, worker.facts().ClusterID)
	require.Equal(t, controller.facts().ClusterID, worker.facts().ClusterID)
	require.True(t, controller.facts().Controller && !controller.facts().Nodeless && !worker.facts().Controller)

	api, found := controller.API()
	require.True(t, found)
	require.Equal(t, []string{"localhost:6443", "https://10.77.1.1:6443"}, []string{api.Local, api.Public})
}

func TestK0sDriftIsOnlyWhatDiffersInMeaning(t *testing.T) {
	for fields, drift := range map[string][]string{
		`installFlags: [-d, '--kubelet-extra-args "--max-pods 50 --v=1"', --labels=any=thing], environment: {GREETING: hello there}`: nil,
		`privateInterface: eth0`: nil,
		`installFlags: [--debug=false, --kubelet-extra-args=--max-pods=60]`: {"--debug", "kubelet:--max-pods"},
		`environment: {GREETING: bye}, privateAddress: 10.77.1.2`:           {"environment GREETING", "kubelet:--node-ip"},
	} {
		m, _ := observe(t, fmt.Sprintf(workerFile, fields), fixture(t, "k0s-worker"))
		require.Equal(t, drift, plan.SettingNames(m.facts().Settings), fields)
	}
	for _, c := range []struct {
		spec, fields string
		drift        []string
	}{
		{customNetwork, `installFlags: ["--disable-components=helm,autopilot,kube-proxy", "--disable-components=coredns,metrics-server,konnectivity-server", --logging=etcd=warn]`, nil},
		{customNetwork + ", api: {sans: [10.77.1.1]}", "privateInterface: eth0", nil},
		{customNetwork + ", api: {sans: [api.example.com]}", "", []string{"config spec.api.sans"}},
		{"", "installFlags: [--logging=etcd=info]", []string{"--logging", "config spec.network.provider"}},
	} {
		m, _ := observe(t, fmt.Sprintf(controllerFile, c.spec, c.fields), fixture(t, "k0s-controller"))
		require.Equal(t, c.drift, plan.SettingNames(m.facts().Settings), c)
	}
}

func TestDynamicConfigIsComparedWithTheCluster(t *testing.T) {
	reply := strings.ReplaceAll(fixture(t, "k0s-controller"), "k0s controller ", "k0s controller --enable-dynamic-config=true ")
	m, _ := observe(t, fmt.Sprintf(controllerFile, customNetwork+", api: {sans: [api.example.com]}, workerProfiles: [{name: small}]", ""), reply)
	require.Equal(t, []string{"config spec.api.sans"}, plan.SettingNames(m.facts().Settings))
	require.Empty(t, m.facts().StoppedService)

	api := objects{k0sConfigPath: `{"spec": {"network": {"provider": "custom", "podCIDR": "10.244.0.0/16"}, "telemetry": {"enabled": false}}}`}
	require.Equal(t, []plan.Setting{{Name: "config spec.workerProfiles", New: `{"name":"small"}`}}, m.fleet.CompareSettings(t.Context(), api).Settings)
	require.NoError(t, m.fleet.StoreSettings(t.Context(), api))
	require.Empty(t, m.fleet.CompareSettings(t.Context(), api).Settings)

	m, _ = observe(t, fmt.Sprintf(controllerFile, customNetwork, ""), reply)
	require.Equal(t, []plan.Setting{{Name: "config spec.workerProfiles", Old: `{"name":"small"}`}}, m.fleet.CompareSettings(t.Context(), api).Settings)
}

func TestFloatingAddressIsNoDrift(t *testing.T) {
	reply := strings.Replace(fixture(t, "k0s-worker"), "BOUNDARY addresses\n", "BOUNDARY addresses\n2: eth0 inet 10.77.9.9/32 scope global\n", 1)
	m, _ := observe(t, fmt.Sprintf(workerFile, "privateInterface: eth0"), reply)
	require.Empty(t, plan.SettingNames(m.facts().Settings))
}

func TestK0sLabelsAreWrittenIntoExecStartAlone(t *testing.T) {
	// Inside the kubelet's own flags, labels replace all of k0s's.
	reply := strings.Replace(fixture(t, "k0s-worker"), `--v=1\x20`, `--v=1\x20--node-labels=inner=1\x20`, 1)
	m, shell := observe(t, fmt.Sprintf(workerFile, ""), reply)
	require.Equal(t, map[config.Key]string{label("inner"): "1", taint("a", "PreferNoSchedule"): "b"}, m.facts().Flags)

	require.NoError(t, m.EditFlags(t.Context(), []plan.Change{{Key: label("new"), Op: plan.Add}}))
	args := shell.commands[0].Args
	require.Equal(t, "/etc/systemd/system/k0sworker.service", args[0])
	require.Equal(t, strings.Replace(args[1], host.Capture(regexp.MustCompile(`(?m)^(ExecStart=.*)`), args[1]),
		`ExecStart=/usr/local/bin/k0s worker --data-dir=/var/lib/k0s --debug=true --token-file=/etc/k0s/k0stoken `+
			`--labels=inner=1,new= --taints=a=b:PreferNoSchedule "--kubelet-extra-args=--v=1 --max-pods=50"`, 1), args[2])
}

func TestK0sRestartKeepsWhatTheFileDoesNotName(t *testing.T) {
	m, shell := observe(t, fmt.Sprintf(controllerFile, customNetwork+", api: {sans: [api.example.com]}", `installFlags: ["--kubelet-extra-args=--eviction-hard=nodefs.available<10%"]`),
		fixture(t, "k0s-controller"))
	_, err := m.Restart(t.Context(), distro.Job{})
	require.NoError(t, err)
	require.Contains(t, shell.lastArgs(), `"--kubelet-extra-args=--node-ip=10.77.1.1 --eviction-hard=nodefs.available<10%%"`)
	require.Contains(t, shell.lastArgs(), "sans:\n    - 10.77.1.1\n    - api.example.com\n")
	require.Contains(t, shell.lastArgs(), "peerAddress: 10.77.1.1")
}

func TestK0sHostThatIsSomethingElseThanTheFileSays(t *testing.T) {
	m, _ := observe(t, `spec: {k0s: {}, hosts: [{role: controller, ssh: {address: a}}]}`, fixture(t, "k0s-controller"))
	require.ErrorContains(t, m.facts().Blocking(plan.BlocksApply)[0], "installed as controller+worker, but the file says controller: correct `role`")
	m, _ = observe(t, `spec: {kubeadm: {version: v1.34.3}, hosts: [{role: single, ssh: {address: a}}]}`, fixture(t, "k0s-controller"))
	require.ErrorContains(t, m.facts().Blocking(plan.BlocksAll)[0], "runs k0s, and the file is for kubeadm")
}

func FuzzReport(f *testing.F) {
	f.Add(fixture(f, "k0s-worker"))
	f.Add(fixture(f, "k0s-controller"))
	f.Add(kubeadmReply("", "--node-labels=a=b", "KUBELET_EXTRA_ARGS=--v=1"))
	known, _ := observe(f, fmt.Sprintf(controllerFile, customNetwork, "privateInterface: eth0"), fixture(f, "k0s-controller"))
	f.Fuzz(func(t *testing.T, reply string) {
		facts := (&recording{reply: reply}).over(known.fleet.cluster).Observe(t.Context(), known.Host, func(h *Host) { h.API() })
		if !strings.Contains(reply, "\nBOUNDARY end") {
			require.NotNil(t, facts.Failure, "a reply that is cut off is never taken for an empty host")
		}
	})
}
