package fleet

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

const runtimeConfig = "runtime /etc/containerd/config.toml\n"

func kubeadmMember(sections ...string) string {
	return withSections(kubeadmReply("", "", ""), append(sections, "clock\n0", "arch\nx86_64", "containerd\ncontainerd 1.7.0", "addresses\n2: eth0 inet 192.0.2.9/24")...)
}

func TestRuntimeIsLeftAloneUnlessDeclared(t *testing.T) {
	for _, text := range []string{"not TOML", "version = 2\n"} {
		h, _ := observe(t, kubeadmFile("worker", "os: debian"), kubeadmMember(runtimeConfig+text, "runtime /etc/containerd/certs.d/a/hosts.toml\n# theirs"))
		require.Empty(t, h.facts().Settings)
		require.Empty(t, h.facts().Blockers)
	}
}

func TestAHostOfAnEarlierNodectlKeepsItsPauseImage(t *testing.T) {
	const file = `spec:
		  kubeadm: {version: v1.34.3, config: [{kind: ClusterConfiguration, imageRepository: images.test}]}
		  hosts: [{role: controller, ssh: {address: c}}, {role: worker, ssh: {address: w}}]`
	h, _ := observe(t, file, kubeadmMember(runtimeConfig+"version = 2\n"))
	require.Empty(t, h.facts().Settings)
}

func TestRegistriesThatWouldNotWork(t *testing.T) {
	const registries = "registries: {a.test: {mirrors: [https://m.test]}}"
	for message, c := range map[string]struct{ fields, section string }{
		"registry.config_path": {registries + ", files: [{dst: /etc/containerd/config.toml, data: version = 2}]", "x\n"},
		"also edits":           {registries + ", files: [{dst: /etc/containerd/certs.d/a.test/hosts.toml, data: x}]", "x\n"},
		"another runtime":      {registries, "kubelet-config\ncontainerRuntimeEndpoint: unix:///run/crio/crio.sock"},
		"not a valid config":   {"files: [{dst: /etc/containerd/config.toml, data: x}]", "x\n"},
	} {
		h, _ := observe(t, kubeadmFile("worker", c.fields), kubeadmMember(c.section))
		require.ErrorContains(t, errors.Join(h.facts().Blocking(plan.BlocksApply)...), message)
	}
}

func TestOnlyPublicFilesAreDiffed(t *testing.T) {
	file := kubeadmFile("worker", `files: [{dst: /shown, data: new}, {dst: /same, data: same}, {dst: /was-private, data: new},
		{dst: /private, data: new, perm: "0640"}, {dst: /variable, data: $TOKEN}, {dst: /had-variable, data: new}]`)
	cluster, err := loader.Load([]config.Source{{Name: "f", Data: []byte(strings.ReplaceAll(file, "\t", " "))}}, config.Environ{"TOKEN": "s3cret"})
	require.NoError(t, err)
	link := &recording{reply: kubeadmMember(statOf("/same", "same"))}
	link.answer = func(remote.Command) (string, error) { return "", nil }
	link.reply = withSections(link.reply, "public /shown\nold", "public /private\nold", "public /variable\nold", "public /had-variable\ns3cret")
	shown := map[string]string{}
	for _, upload := range link.over(cluster).Observe(t.Context(), cluster.Hosts[len(cluster.Hosts)-1], nil).StaleFiles {
		require.Equal(t, upload.Diff == nil, upload.Hidden)
		if !upload.Hidden {
			shown[upload.Dst] = fmt.Sprint(upload.Diff)
		}
	}
	require.Equal(t, map[string]string{"/shown": "[@@ -1 +1 @@ -old +new]"}, shown)
}

func TestTheClusterBypassesTheProxy(t *testing.T) {
	const dropIn = "/etc/systemd/system/kubelet.service.d/nodectl-environment.conf"
	file := func(environment string, others ...string) string {
		return "spec: {kubeadm: {version: v1.34.3, endpoint: api.test}, hosts: [{role: controller, ssh: {address: 198.51.100.1}}, " +
			strings.Join(others, "") + "{role: worker, ssh: {address: 192.0.2.9}, environment: {" + environment + "}}]}"
	}
	member := func(text string) string {
		return strings.Replace(kubeadmMember("file "+dropIn+"\n"+text), "FragmentPath=", "DropInPaths="+dropIn+"\nFragmentPath=", 1)
	}
	const first, second = "HTTPS_PROXY: p1, NO_PROXY: own.test", "HTTPS_PROXY: p2, NO_PROXY: own.test"
	const withoutAdditions = "[Service]\nEnvironment=HTTPS_PROXY=p1\nEnvironment=NO_PROXY=own.test\n"

	h, _ := observe(t, file(first), member(withoutAdditions))
	require.Empty(t, h.facts().Settings)

	h, link := observe(t, file(second), member(withoutAdditions))
	_, err := h.Restart(t.Context(), distro.Job{})
	require.NoError(t, err)
	const want = "own.test,localhost,127.0.0.1,::1,.svc,.cluster.local,api.test,10.96.0.0/12,192.0.2.0/24,198.51.100.1"
	require.Equal(t, map[string]string{"HTTPS_PROXY": "p2", "NO_PROXY": want, "no_proxy": want}, link.last().Env)
	written := member(link.last().Vars["environment"])

	h, _ = observe(t, file(second, "{role: controller, ssh: {address: 203.0.113.1}}, "), written)
	require.Empty(t, h.facts().Settings, "a new host restarts no other")
	h, _ = observe(t, file("HTTPS_PROXY: p2"), written)
	require.Contains(t, plan.SettingNames(h.facts().Settings), "environment NO_PROXY", "the user's own entry was dropped")
	h, _ = observe(t, strings.Replace(file(second), "api.test", "new.test", 1), written)
	require.Contains(t, plan.SettingNames(h.facts().Settings), "environment NO_PROXY")
}
