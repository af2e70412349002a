package fleet

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

const (
	k0sConfigPath = "/apis/k0s.k0sproject.io/v1beta1/namespaces/kube-system/clusterconfigs/k0s"
	systemMaps    = "/api/v1/namespaces/kube-system/configmaps/"
	proxySetPath  = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"

	storedKubelet = "kind: KubeletConfiguration\ncgroupDriver: systemd\nclusterDNS: [10.96.0.10]\nimageMinimumGCAge: 3m0s\nsyncFrequency: 0s\nmaxPods: 60\n"
	storedCluster = "kind: ClusterConfiguration\napiVersion: kubeadm.k8s.io/v1beta4\netcd: {local: {dataDir: /var/lib/etcd}}\n" +
		"networking: {serviceSubnet: 10.96.0.0/12, dnsDomain: cluster.local}\napiServer: {extraArgs: [{name: event-ttl, value: 2h}]}\n"
	apiServerPod = "spec: {containers: [{name: kube-apiserver, command: [kube-apiserver, --advertise-address=192.0.2.1, --event-ttl=2h]}]}\n"
)

// objects is an API that holds JSON by path. A path's query is ignored.
type objects map[string]string

func (o objects) ReadPath(_ context.Context, at string) ([]byte, error) {
	at, _, _ = strings.Cut(at, "?")
	if text, found := o[at]; found {
		return []byte(text), nil
	}
	return nil, nil
}

func (o objects) PatchPath(_ context.Context, at string, patch []byte) error {
	patched, err := jsonpatch.MergePatch([]byte(o[at]), patch)
	o[at] = string(patched)
	return err
}

func (o objects) CreateIn(_ context.Context, collection string, object []byte) error {
	o[path.Join(collection, document.Text(document.Parse(string(object)), "metadata", "name"))] = string(object)
	return nil
}

func configMap(key, text string) string {
	return document.Show(config.Document{"data": config.Document{key: text}})
}

func kubeadmObjects() objects {
	return objects{
		systemMaps + "kubeadm-config": configMap("ClusterConfiguration", storedCluster),
		systemMaps + "kubelet-config": configMap("kubelet", storedKubelet),
		systemMaps + "kube-proxy":     configMap("config.conf", "kind: KubeProxyConfiguration\nmode: \"\"\n"),
		proxySetPath:                  `{"spec": {"template": {"spec": {"containers": [{"name": "kube-proxy"}]}}}, "status": {"desiredNumberScheduled": 1}}`,
	}
}

// compare observes a controller that has the stored settings, and compares it with a file of these documents.
// kubeadm's answer for a new manifest is the old one with --event-ttl=3h.
func compare(t *testing.T, api objects, documents string, sections ...string) (*Host, plan.Stored, *recording) {
	reply := withSections(kubeadmReply("", "", ""), append([]string{"clock\n0", "apiserver\n" + apiServerPod, "kubelet-config\n" + storedKubelet}, sections...)...)
	h, link := observe(t, fmt.Sprintf("spec: {kubeadm: {version: v1.34.3, config: [%s]}, hosts: [{role: controller, ssh: {address: a}}]}", documents), reply)
	link.answer = func(remote.Command) (string, error) { return strings.Replace(apiServerPod, "2h", "3h", 1), nil }
	return h, h.fleet.CompareSettings(t.Context(), api), link
}

func TestKubeadmSettingsAreComparedInMeaning(t *testing.T) {
	for documents, want := range map[string][]string{
		"": nil,
		"{kind: KubeletConfiguration, imageMinimumGCAge: 180s, readOnlyPort: 0, protectKernelDefaults: false, allowedUnsafeSysctls: []}": nil,
		"{kind: ClusterConfiguration, apiServer: {extraArgs: [{name: event-ttl, value: 120m}]}}":                                         nil,
		"{kind: ClusterConfiguration, apiVersion: kubeadm.k8s.io/v1beta3, apiServer: {extraArgs: {event-ttl: 2h}}}":                      nil,
		"{kind: KubeletConfiguration, serializeImagePulls: false}":                                                                       {"KubeletConfiguration.serializeImagePulls"},
		"{kind: KubeletConfiguration, featureGates: {Some: false}}":                                                                      {"KubeletConfiguration.featureGates.Some"},
		"{kind: KubeletConfiguration, evictionHard: {memory.available: 1Gi}}":                                                            {"KubeletConfiguration.evictionHard.memory.available"},
	} {
		h, stored, link := compare(t, kubeadmObjects(), documents)
		require.Equal(t, plan.Stored{Settings: stored.Settings}, stored, documents)
		require.Equal(t, want, plan.SettingNames(stored.Settings), documents)
		require.Equal(t, want, plan.SettingNames(h.facts().Settings), documents)
		require.Empty(t, link.commands, "a second session")
	}
}

func TestAZeroTurnsOffKubeProxysDefault(t *testing.T) {
	_, stored, _ := compare(t, kubeadmObjects(), "{kind: KubeProxyConfiguration, conntrack: {maxPerCore: 0}, nodePortAddresses: []}")
	require.Equal(t, []plan.Setting{{Name: "KubeProxyConfiguration.conntrack.maxPerCore", New: "0"}}, stored.Settings)
}

func TestWhatCannotChangeIsRefusedWithBothValues(t *testing.T) {
	for documents, want := range map[string]string{
		"{kind: ClusterConfiguration, networking: {dnsDomain: own.test}}":            "networking.dnsDomain: cluster.local -> own.test",
		"{kind: ClusterConfiguration, etcd: {local: {dataDir: /data}}}":              "dataDir: /var/lib/etcd -> /data",
		"{kind: ClusterConfiguration, etcd: {external: {endpoints: ['https://e']}}}": "endpoints: (not set) -> https://e",
		"{kind: ClusterConfiguration, noSuchField: 1}":                               "noSuchField: (not set) -> 1",
		"{kind: KubeletConfiguration, cgroupDriver: cgroupfs}":                       "cgroupDriver: systemd -> cgroupfs",
		"{kind: InitConfiguration, localAPIEndpoint: {bindPort: 443}}":               "bindPort: 6443 -> 443",
		"{kind: InitConfiguration, nodeRegistration: {kubeletExtraArgs: {x: '2'}}}":  "kubeletExtraArgs.x: 1 -> 2",
	} {
		h, stored, _ := compare(t, kubeadmObjects(), documents)
		require.ErrorContains(t, errors.Join(append(stored.Refused, h.facts().Blocking(plan.BlocksApply)...)...), want)
	}
}

func TestMissingStoredSettingsAreNotTakenForEmpty(t *testing.T) {
	_, stored, _ := compare(t, objects{}, "")
	require.ErrorContains(t, stored.Err, "kubeadm-config")
}

func TestOnlyWhatNodectlWroteIsDropped(t *testing.T) {
	api := kubeadmObjects()
	h, _, _ := compare(t, api, "{kind: KubeletConfiguration, podsPerCore: 9, clusterDNS: [169.254.20.10]}")
	require.NoError(t, h.fleet.StoreSettings(t.Context(), api))

	_, stored, _ := compare(t, api, "")
	require.Equal(t, []plan.Setting{
		{Name: "KubeletConfiguration.clusterDNS", Old: "169.254.20.10", New: "10.96.0.10"},
		{Name: "KubeletConfiguration.podsPerCore", Old: "9"},
	}, stored.Settings)

	// A host that was left out of the run that stored the change still has its own note.
	h, stored, _ = compare(t, kubeadmObjects(), "", "kubelet-config\npodsPerCore: 9\nmaxPods: 70\n", "settings\nKubeletConfiguration\tpodsPerCore\n")
	require.Empty(t, stored.Settings)
	require.Equal(t, []string{"KubeletConfiguration.podsPerCore"}, plan.SettingNames(h.facts().Settings))
}

func TestTheDigestOfAnEarlierFileProvesWhatWasDropped(t *testing.T) {
	digest := "kubeadm-digest\n" + host.Digest("---\nnull\n---\nkind: KubeletConfiguration\nmaxPods: 60\n---\nnull\n")
	h, stored, _ := compare(t, kubeadmObjects(), "{kind: KubeletConfiguration, podsPerCore: 9}", digest)
	require.Equal(t, []string{"KubeletConfiguration.maxPods", "KubeletConfiguration.podsPerCore"}, plan.SettingNames(stored.Settings), "event-ttl is someone else's")
	require.Equal(t, plan.SettingNames(stored.Settings), plan.SettingNames(h.facts().Settings))

	_, stored, _ = compare(t, kubeadmObjects(), "", "kubeadm-digest\nanother")
	require.Empty(t, stored.Settings)
}

func TestAManifestsDiffHidesSecrets(t *testing.T) {
	edited := strings.Replace(apiServerPod, "]}]}", ", --by-hand=1, --own-token=hush], env: [{name: A, value: hush}]}]}", 1)
	h, _, _ := compare(t, kubeadmObjects(), "{kind: ClusterConfiguration, apiServer: {extraArgs: [{name: event-ttl, value: 3h}]}}", "apiserver\n"+edited)
	manifest := h.facts().Settings[1]
	require.Subset(t, plan.Diff(manifest.Old, manifest.New), []string{"-    - --by-hand=1", "+    - --event-ttl=3h", "-    - --own-token=(hidden)"})
	require.NotContains(t, manifest.Old, "hush")
}

func TestAVariableHidesOnlyItsValueInAManifestsDiff(t *testing.T) {
	pod := strings.Replace(apiServerPod, "]}]}", ", --by-hand=1], image: mirror.test/api}]}", 1)
	h, _, _ := compare(t, kubeadmObjects(), "", "apiserver\n"+pod, "settings\npatches\tkube-apiserver\tgone\n")
	h.fleet.cluster.Substituted = map[string]bool{"mirror.test": true}
	h.facts().Settings = nil
	h.fleet.CompareSettings(t.Context(), kubeadmObjects())
	manifest := h.facts().Settings[0]
	require.False(t, h.fleet.cluster.Masks(manifest.Old))
	require.Subset(t, plan.Diff(manifest.Old, manifest.New), []string{"-    - --by-hand=1", "-    image: (hidden)/api"})
}

func TestAPartRestartsForAFileThatAnInterruptedRunUploaded(t *testing.T) {
	pod := strings.Replace(apiServerPod, "2h", "2h, --audit-policy-file=/etc/audit.yaml", 1)
	h, _, link := compare(t, kubeadmObjects(), "", "apiserver\n"+pod, "restarting\n", "replaced\n/etc/audit.yaml\n")
	link.answer = nil
	_, err := h.Restart(t.Context(), distro.Job{})
	require.NoError(t, err)
	require.Equal(t, "kube-apiserver", link.last().Vars["parts"])
}

// crashingProxy has a kube-proxy that crashes in the mode "broken".
type crashingProxy struct{ objects }

func (c crashingProxy) ReadPath(ctx context.Context, at string) ([]byte, error) {
	switch restarts := strings.Count(document.Text(document.Parse(c.objects[systemMaps+"kube-proxy"]), "data"), "broken"); {
	case strings.Contains(at, "/log?"):
		return []byte("invalid mode"), nil
	case strings.Contains(at, "/pods?"):
		return fmt.Appendf(nil, `{"items": [{"status": {"containerStatuses": [{"restartCount": %d, "state": {"running": {}}}]}}]}`, restarts), nil
	}
	return c.objects.ReadPath(ctx, at)
}

func TestKubeProxyGetsItsOldConfigIfItCrashes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := kubeadmObjects()
		h, _, _ := compare(t, api, "{kind: KubeProxyConfiguration, mode: broken}")
		require.ErrorContains(t, h.fleet.StoreSettings(t.Context(), crashingProxy{api}), "invalid mode\nkube-proxy has its old config again")
		require.NotContains(t, api[systemMaps+"kube-proxy"], "broken")
		_, stored, _ := compare(t, api, "")
		require.Empty(t, stored.Settings)
	})
}
