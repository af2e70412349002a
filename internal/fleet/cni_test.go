package fleet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// On Debian 13, `containerd config default` names the directory that the package of CNI plugins fills.
func TestContainerdLooksWhereTheNetworkPluginInstallsItself(t *testing.T) {
	const usual, debians, chosen = "/opt/cni/bin", "/usr/lib/cni", "/srv/cni"
	for _, test := range []struct{ configured, mounts, want string }{
		{debians, usual, usual},
		{debians, "/etc/cni/net.d /opt/cni/bin/", usual},
		{debians, "/var/lib/calico", usual}, // An operator, which makes the plugin's DaemonSet later.
		{debians, "", usual},
		{debians, debians, debians},
		{debians, debians + " " + usual, debians},
		{chosen, "", chosen},
		{chosen, usual, usual},
		{chosen, chosen + " " + usual, chosen},
	} {
		reply := replyOf("containerd\ncontainerd github.com/containerd/containerd 1.7.24", "cni-dirs\n"+test.configured,
			runtimeConfig+"version = 2\n[plugins.'io.containerd.grpc.v1.cri'.cni]\nbin_dir = '"+test.configured+"'\n")
		var volumes string
		for path := range strings.FieldsSeq(test.mounts) {
			volumes += fmt.Sprintf("{hostPath: {path: %s}}, ", path)
		}
		h, _ := observe(t, kubeadmFile("worker", "os: debian")+
			"\n---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cni}, spec: {template: {spec: {volumes: ["+volumes+"]}}}}", reply)
		runtime, err := h.latest.Load().distro.Runtime().Configure(t.Context(), false)
		require.NoError(t, err)
		require.Contains(t, runtime.Files[0].Data, "\nbin_dir = '"+test.want+"'", "%+v", test)
	}
}
