package fleet

import (
	"encoding/base64"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/distro"
)

func TestPrepareHonoursWhatKubeadmMayPull(t *testing.T) {
	const all = "kube-apiserver coredns kube-proxy pause"
	for _, c := range []struct{ role, document, want string }{
		{"controller", "", all},
		{"worker", "", "kube-proxy pause"},
		{"controller", "{kind: InitConfiguration, skipPhases: [addon/kube-proxy]}", "kube-apiserver coredns pause"},
		{"controller", "{kind: InitConfiguration, skipPhases: [addon]}", "kube-apiserver pause"},
		{"worker", "{kind: InitConfiguration, skipPhases: [addon/kube-proxy]}", "pause"},
		{"controller", "{kind: InitConfiguration, skipPhases: [preflight]}", ""},
		{"controller", "{kind: InitConfiguration, nodeRegistration: {imagePullPolicy: Never}}", ""},
		{"worker", "{kind: JoinConfiguration, nodeRegistration: {imagePullPolicy: Never}}", ""},
	} {
		file := "spec:\n  kubeadm: {version: v1.34.3, endpoint: api.test, config: [" + c.document + "]}\n  hosts:\n" +
			"    - {role: controller, ssh: {address: c}}\n    - {role: " + c.role + ", ssh: {address: h}}\n"
		h, shell := observe(t, file, withSections(strings.Replace(kubeadmReply("", "", ""), "BOUNDARY kubeadm\n", "BOUNDARY unused\n", 1), "clock\n0"))
		shell.images = "r.test:5000/kube-apiserver:v1\nr.test/coredns/coredns:v1\nr.test/kube-proxy:v1\nr.test/pause:3\n"
		require.Equal(t, c.want != "", h.facts().Preparation.Pulls, c)
		require.NoError(t, h.Prepare(t.Context()), c)

		var pulled []string
		for _, command := range shell.commands {
			for _, arg := range command.Args {
				if request, err := base64.StdEncoding.DecodeString(arg); err == nil && strings.Contains(command.Script, "PullImage") {
					name, _, _ := strings.Cut(path.Base(string(request)), ":")
					pulled = append(pulled, name)
				}
			}
		}
		require.Equal(t, c.want, strings.Join(pulled, " "), c)

		shell.commands = nil
		_, err := h.Install(t.Context(), distro.Job{})
		require.NoError(t, err)
		require.Len(t, shell.commands, 1, "the install doesn't prepare the host again")
	}
}
