package fleet

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// kubeadmFile is a cluster file whose last host has this role and these fields.
func kubeadmFile(role, fields string, documents ...string) string {
	return fmt.Sprintf(`spec: {kubeadm: {version: v1.34.3, endpoint: api.test, config: [%s]}, hosts: [{role: controller, ssh: {address: c}}, {role: %s, ssh: {address: a}, %s}]}`,
		strings.Join(documents, ", "), role, fields)
}

func jobFor(version string) distro.Job { return distro.Job{Version: version} }

func TestControllerIsWhatTheHostHolds(t *testing.T) {
	for _, section := range []string{"apiserver\n", "kubeadm-keys\n", "kubeadm-etcd\n"} {
		h, _ := observe(t, kubeadmFile("worker", ""), replyOf("kubeadm\n", section))
		require.True(t, h.facts().Controller, section)
		require.EqualError(t, h.facts().Blocking(plan.BlocksApply)[0], "installed as controller, but the file says worker: correct `role`")
	}
	h, _ := observe(t, kubeadmFile("controller", ""), replyOf("kubeadm\n"))
	require.EqualError(t, h.facts().Blocking(plan.BlocksApply)[0], "installed as worker, but the file says controller: correct `role`")

	h, _ = observe(t, fmt.Sprintf(workerFile, ""), replyOf("k0s\n", "k0s-keys\n"))
	require.True(t, h.facts().Controller)
	require.ErrorContains(t, h.facts().Blocking(plan.BlocksApply)[0], "correct `role`")
	require.NotContains(t, h.facts().Blocking(plan.BlocksApply)[0].Error(), "reset")

	h, _ = observe(t, fmt.Sprintf(controllerFile, "", ""), replyOf())
	require.False(t, h.facts().Controller, "an empty host")
}

func TestControlPlaneVersionIsTheOldestImage(t *testing.T) {
	h, _ := observe(t, kubeadmFile("controller", ""), replyOf("kubeadm\n", "apiserver\n", `control-plane-images
    image: mirror.test:5000/kube-apiserver:v1.34.10
    image: "mirror.test/kube-controller-manager:v1.34.9_own@sha256:0a"
    image: mirror.test/kube-scheduler:v1.34.10
`))
	require.Equal(t, "v1.34.9", h.facts().ControlPlaneVersion)
}

func TestUpgradeKeepsTheInstallsPatches(t *testing.T) {
	const (
		inInit    = "{kind: InitConfiguration, patches: {directory: /init}}"
		inJoin    = "{kind: JoinConfiguration, patches: {directory: /join}}"
		inUpgrade = "{kind: UpgradeConfiguration, node: {patches: {directory: /upgrade}}}"
	)
	for _, c := range []struct {
		role      string
		documents []string
		// onHost is the directory that the host has.
		onHost, want string
	}{
		{"worker", []string{inInit, inJoin}, "/init", "/join"},
		{"worker", []string{inInit}, "/init", ""},
		{"worker", []string{inJoin, inUpgrade}, "/join", "/upgrade"},
		{"controller", []string{inInit}, "/init", "/init"},
	} {
		sections := map[string][]string{"worker": {"kubeadm\n"}, "controller": {"kubeadm\n", "apiserver\n"}}
		h, link := observe(t, kubeadmFile(c.role, "", c.documents...), replyOf(sections[c.role]...))
		link.answer = func(command remote.Command) (string, error) {
			if command.Vars == nil {
				return c.onHost, nil
			}
			return "0", nil
		}
		_, err := h.Restart(t.Context(), jobFor("v1.34.3"))
		require.NoError(t, err)
		_, dir, _ := strings.Cut(link.last().Vars["config"], "node:\n  patches:\n    directory: ")
		require.Equal(t, c.want, strings.TrimSpace(dir), c)
	}
}

func TestBackupIsNeverIgnored(t *testing.T) {
	h, _ := observe(t, fmt.Sprintf(controllerFile, "", ""), replyOf("k0s-unfinished\ninit"))
	_, err := h.Install(t.Context(), distro.Job{Restore: true})
	require.ErrorContains(t, err, "backup")

	h, shell := observe(t, kubeadmFile("controller", ""), withSections(strings.Replace(kubeadmReply("", "", ""), "BOUNDARY kubeadm\n", "BOUNDARY unused\n", 1), "clock\n0"))
	_, err = h.Install(t.Context(), distro.Job{Restore: true})
	require.NoError(t, err)
	require.True(t, strings.HasSuffix(shell.commands[len(shell.commands)-2].Script, `seed_host "$@"`))
}

func TestDynamicConfigRestartsOnlyForTheHostsNetworkSettings(t *testing.T) {
	reply := strings.ReplaceAll(fixture(t, "k0s-controller"), "k0s controller ", "k0s controller --enable-dynamic-config=true ")
	h, _ := observe(t, fmt.Sprintf(controllerFile, "network: {provider: calico, clusterDomain: own.test}", ""), reply)
	require.Equal(t, []string{"config spec.network.clusterDomain"}, plan.SettingNames(h.facts().Settings))
	stored := h.fleet.CompareSettings(t.Context(), objects{k0sConfigPath: `{"spec": {"network": {"provider": "custom"}}}`})
	require.ErrorContains(t, errors.Join(stored.Refused...), "config spec.network.provider: custom -> calico, but that can't change")
}

func TestFlagEditNeedsNoProbeAfterIt(t *testing.T) {
	h, link := observe(t, labelsOnly, kubeadmReply("", "", ""))
	observed := h.facts()
	link.reply = "a probe would fail"
	require.NoError(t, h.EditFlags(t.Context(), []plan.Change{{Key: label("new"), Op: plan.Add, New: "1"}}))
	require.Equal(t, "1", h.Flags()[label("new")])
	require.NotContains(t, observed.Flags, label("new"))
	require.ErrorContains(t, h.EditFlags(t.Context(), nil), "incomplete", "the next edit starts from a new probe")
}
