package fleet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// On Debian 13, `containerd config default` names the directory that the package of CNI plugins fills.
func TestContainerdLooksWhereTheNetworkPluginInstallsItself(t *testing.T) {
	reply := replyOf("containerd\ncontainerd github.com/containerd/containerd 1.7.24", "cni-dirs\n/usr/lib/cni",
		runtimeConfig+"version = 2\n[plugins.'io.containerd.grpc.v1.cri'.cni]\nbin_dir = '/usr/lib/cni'\n")
	for mounts, moves := range map[string]bool{
		"/opt/cni/bin": true, "/etc/cni/net.d /opt/cni/bin/": true,
		"/etc/cni/net.d": false, "/usr/lib/cni": false, "/usr/lib/cni /opt/cni/bin": false,
	} {
		var volumes string
		for path := range strings.FieldsSeq(mounts) {
			volumes += fmt.Sprintf("{hostPath: {path: %s}}, ", path)
		}
		h, _ := observe(t, kubeadmFile("worker", "os: debian")+
			"\n---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cni}, spec: {template: {spec: {volumes: ["+volumes+"]}}}}", reply)
		runtime, err := h.latest.Load().distro.Runtime().Configure(t.Context(), false)
		require.NoError(t, err)
		require.Equal(t, moves, strings.Contains(runtime.Files[0].Data, "\nbin_dir = '/opt/cni/bin'"), "%s: %s", mounts, runtime.Files[0].Data)
	}
}
