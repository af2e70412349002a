package fleet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/remote"
)

const (
	localEtcdPod = "etcd-manifest\nspec: {containers: [{name: etcd, image: registry.k8s.io/etcd:3.5.21-0}]}"
	ownCA        = "kubeadm-key pki/ca.crt\n"
)

// upgrading observes a controller of a cluster with these stored settings, for a file with these fields in its UpgradeConfiguration.
func upgrading(t *testing.T, stored, fields string, sections ...string) (*Host, *recording) {
	api := kubeadmObjects()
	api[systemMaps+"kubeadm-config"] = configMap("ClusterConfiguration", stored)
	h, _, link := compare(t, api, "{kind: UpgradeConfiguration, "+fields+"}", sections...)
	link.answer, link.commands = nil, nil
	return h, link
}

func upgradeCommand(t *testing.T, job distro.Job, stored, fields string, sections ...string) remote.Command {
	h, link := upgrading(t, stored, fields, sections...)
	_, err := h.Restart(t.Context(), job)
	require.NoError(t, err)
	return link.last()
}

func TestKubeadmReplacesTheControlPlaneWhereItMightDiffer(t *testing.T) {
	usual := []string{localEtcdPod, ownCA}
	for name, c := range map[string]struct {
		version, stored, fields string
		sections                []string
	}{
		"an older kubeadm":        {"v1.33.4", "", "", usual},
		"a newer kubeadm":         {"v1.35.0", "", "", usual},
		"the phase is skipped":    {"v1.34.3", "", "apply: {skipPhases: [control-plane]}", usual},
		"a dry run":               {"v1.34.3", "", "apply: {dryRun: true}", usual},
		"a timeout of its own":    {"v1.34.3", "", "timeouts: {upgradeManifests: 9m}", usual},
		"a rootless cluster":      {"v1.34.3", "featureGates: {RootlessControlPlane: true}", "", usual},
		"an external CA":          {"v1.34.3", "", "", []string{localEtcdPod}},
		"etcd has no manifest":    {"v1.34.3", "", "", []string{ownCA}},
		"etcd has an unknown tag": {"v1.34.3", "", "", []string{strings.Replace(localEtcdPod, "3.5.21-0", "ours", 1), ownCA}},
	} {
		vars := upgradeCommand(t, distro.Job{Version: c.version, First: true}, storedCluster+c.stored, c.fields, c.sections...).Vars
		require.Empty(t, vars["phase_config"], name)
		require.Equal(t, "apply", vars["verb"], name)
		require.NotContains(t, vars["config"], "preflight", name)
	}
}

func TestAnUpgradeFollowsTheUpgradeConfiguration(t *testing.T) {
	job := distro.Job{Version: "v1.34.3"}
	choices := func(vars map[string]string) []string {
		return []string{vars["pull"], vars["upgrades_etcd"], vars["renews"]}
	}
	for fields, want := range map[string][]string{
		"":                                {"must", "yes", "yes"},
		"apply: {etcdUpgrade: false}":     {"must", "yes", "yes"},
		"node: {etcdUpgrade: false}":      {"must", "", "yes"},
		"node: {skipPhases: [preflight]}": {"", "yes", "yes"},
		"node: {certificateRenewal: false, ignorePreflightErrors: [imagepull]}": {"try", "yes", ""},
	} {
		require.Equal(t, want, choices(upgradeCommand(t, job, storedCluster, fields, localEtcdPod, ownCA).Vars), fields)
	}

	external := strings.Replace(storedCluster, "local: {dataDir: /var/lib/etcd}", "external: {endpoints: ['https://192.0.2.9:2379']}", 1)
	require.Equal(t, []string{"must", "", "yes"}, choices(upgradeCommand(t, job, external, "", ownCA).Vars))

	vars := upgradeCommand(t, job, storedCluster, "node: {skipPhases: [addon], imagePullPolicy: Never, patches: {directory: /srv/patches}}", localEtcdPod, ownCA).Vars
	require.Equal(t, []string{"addon", "preflight", "control-plane"}, document.Texts(document.Parse(vars["config"]), "node", "skipPhases"))
	for _, text := range []string{"imagePullPolicy: Never", "directory: /srv/patches", "kubernetesVersion: v1.34.3", "name: event-ttl", "advertiseAddress: 192.0.2.1"} {
		require.Contains(t, vars["phase_config"], text)
	}
}

func TestKubeadmsPreflightForAnUpgrade(t *testing.T) {
	const noImages = "imagePullPolicy: Never"
	check := func(job distro.Job, fields string, sections ...string) *recording {
		h, link := upgrading(t, storedCluster, fields, append(sections, localEtcdPod, ownCA)...)
		require.NoError(t, h.CheckUpgrade(t.Context(), job))
		return link
	}
	first, later := distro.Job{Version: "v1.34.3", First: true}, distro.Job{Version: "v1.34.3"}

	command := check(first, "").last()
	require.Equal(t, []string{"apply", "phase", "preflight", "v1.34.3", "--yes", "--kubeconfig", "/etc/kubernetes/admin.conf"}, command.Args)
	require.NotContains(t, command.Vars["config"], noImages)

	command = check(later, "").last()
	require.Equal(t, []string{"node", "phase", "preflight"}, command.Args)
	require.Contains(t, command.Vars["config"], noImages, "it would pull the old version's images")
	require.Equal(t, "must", command.Vars["pull"])

	command = check(distro.Job{Version: "v1.31.2", First: true}, "apply: {ignorePreflightErrors: [CreateJob]}").last()
	require.Equal(t, []string{"plan", "v1.31.2", "--ignore-preflight-errors", "CreateJob,ImagePull", "--kubeconfig", "/etc/kubernetes/admin.conf"}, command.Args)

	command = check(distro.Job{Version: "v1.31.2"}, "node: {ignorePreflightErrors: [all]}").last()
	require.Equal(t, []string{"node", "phase", "preflight", "--ignore-preflight-errors", "all"}, command.Args)
	require.Empty(t, command.Vars["config"], "the phase has no --config before 1.32")

	require.Empty(t, check(first, "apply: {skipPhases: [preflight]}").commands)

	// The runtime may get a mirror or a proxy only with the upgrade.
	require.Contains(t, check(first, "", "restarting\n").last().Vars["config"], noImages)
	require.Empty(t, check(later, "", "restarting\n").last().Vars["pull"])
}
