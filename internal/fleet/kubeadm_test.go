package fleet

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const (
	labelsOnly       = "spec: {hosts: [{ssh: {address: a}}]}"
	kubeadmFlagsFile = "/var/lib/kubelet/kubeadm-flags.env"
)

// kubeadmReply is a worker with these lines in its unit, flags from kubeadm, and text in the administrator's file.
func kubeadmReply(unitLines, kubeadmFlags, ownFile string) string {
	return strings.Join([]string{
		"", "hostname\nH", "systemd\nyes", "kubeadm\n",
		"unit kubelet.service\nFragmentPath=/unit\nEnvironmentFiles=" + kubeadmFlagsFile + " (ignore_errors=yes)\nEnvironmentFiles=/own (ignore_errors=yes)",
		"file /unit\n[Service]\n" + unitLines + "\nExecStart=/usr/bin/kubelet $UNIT_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS",
		"file " + kubeadmFlagsFile + "\nKUBELET_KUBEADM_ARGS=\"--x=1 " + kubeadmFlags + "\"\n",
		"file /own\n" + ownFile, "kubelet-config\nregisterWithTaints: [{key: configured, effect: NoSchedule}]", "end\n",
	}, "\nBOUNDARY ")
}

// written returns the new text of each file that the last command edits.
func (r *recording) written() map[string]string {
	files := map[string]string{}
	if len(r.commands) == 0 {
		return files
	}
	for args := r.commands[len(r.commands)-1].Args; len(args) > 0; args = args[3:] {
		files[args[0]] = args[2]
	}
	return files
}

func TestKubeadmFlagsGoToTheAdministratorsFile(t *testing.T) {
	m, shell := observe(t, labelsOnly, kubeadmReply(`Environment="KUBELET_EXTRA_ARGS=--from-unit=1"`, "--node-labels=kept=1,gone=1 --hostname-override=other", "# ours\n"))
	require.Equal(t, "other", m.facts().NodeName)
	require.Equal(t, map[config.Key]string{label("kept"): "1", label("gone"): "1", taint("configured", "NoSchedule"): ""}, m.facts().Flags)

	require.NoError(t, m.setFlags(t.Context(), map[config.Key]string{label("kept"): "1", label("new"): "", taint("configured", "NoSchedule"): "", taint("t", "NoExecute"): "1"}))
	require.Equal(t, map[string]string{
		plan.InstallNotePath: `{"nodectl/record":{"version":1,"labels":{"kept":"1","new":""},"taints":{"configured:NoSchedule":"","t:NoExecute":"1"}}}` + "\n",
		kubeadmFlagsFile:     "KUBELET_KUBEADM_ARGS=\"--x=1 --hostname-override=other --node-labels=kept=1\"\n",
		"/own":               "# ours\nKUBELET_EXTRA_ARGS=\"--from-unit=1 --node-labels=new= --register-with-taints=configured:NoSchedule,t=1:NoExecute\"\n",
	}, shell.written())
}

func TestLabelInTheUnitItselfCannotBeRemoved(t *testing.T) {
	m, shell := observe(t, labelsOnly, kubeadmReply("Environment=UNIT_ARGS=--node-labels=fixed=1", "", ""))
	require.ErrorContains(t, m.EditFlags(t.Context(), []plan.Change{{Key: label("fixed"), Op: plan.Delete}}), "set in the unit kubelet.service itself")
	require.Empty(t, shell.commands)
}

func TestWrittenFlagsReadBack(t *testing.T) {
	labels := rapid.MapOf(rapid.SampledFrom([]config.Key{label("a"), label("b"), label("c")}), rapid.SampledFrom([]string{"", "1", "2"}))
	spelt := func(t *rapid.T) string {
		flag := strings.Join(distro.ListFlag(distro.NodeLabels, config.Label, labels.Draw(t, "labels")), "")
		return strings.Replace(flag, "labels=", rapid.SampledFrom([]string{"labels=", "labels "}).Draw(t, "spelling"), 1)
	}
	rapid.Check(t, func(t *rapid.T) {
		reply := kubeadmReply("", spelt(t), "KUBELET_EXTRA_ARGS='"+spelt(t)+" --on "+spelt(t)+"'\n")
		m, shell := observe(t, labelsOnly, reply)
		want := labels.Draw(t, "want")
		want[taint("configured", "NoSchedule")] = ""
		require.NoError(t, m.setFlags(t.Context(), want))
		for path, text := range shell.written() {
			reply = strings.Replace(reply, path+"\n"+m.latest.Load().Report["file "+path], path+"\n"+text, 1)
		}
		after, _ := observe(t, labelsOnly, reply)
		require.Equal(t, want, after.facts().Flags)
		require.Subset(t, after.latest.Load().Report.Unit(distro.KubeletUnit).Command(), []string{"--x=1", "--on"})
	})
}

func TestUsersKubeadmDocumentsWin(t *testing.T) {
	const file = `spec:
		  kubeadm: {version: v1.30.3, config: [{kind: ClusterConfiguration, kubernetesVersion: 1.30.3, apiServer: {certSANs: [api.example.com]}}]}
		  hosts: [{role: single, ssh: {address: 192.0.2.1}}]`
	m, shell := observe(t, file, "\nBOUNDARY hostname\nH\nBOUNDARY systemd\nyes\nBOUNDARY clock\n0\nBOUNDARY end\n")
	_, err := m.NewJoinToken(t.Context(), true)
	require.ErrorContains(t, err, "no join token")
	initConfig := regexp.MustCompile(`certificateKey: .*\n`).ReplaceAllString(shell.commands[0].Vars["config"], "")
	require.Equal(t, `---
apiVersion: kubeadm.k8s.io/v1beta3
bootstrapTokens:
- ttl: 1s
kind: InitConfiguration
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  name: h
  taints: []
---
apiServer:
  certSANs:
  - api.example.com
  - 192.0.2.1
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.30.3
`, initConfig)
}
