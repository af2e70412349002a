//go:build linux

package bed

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

func requirePodRuns(t *testing.T, client kubernetes.Interface, h *Host) {
	t.Helper()
	pods := client.CoreV1().Pods("default")
	require.NoError(t, eventually(t.Context(), func(ctx context.Context) error {
		_, err := pods.Create(ctx, &core.Pod{
			ObjectMeta: meta.ObjectMeta{Name: "pause"},
			Spec:       core.PodSpec{NodeName: h.Name, Containers: []core.Container{{Name: "pause", Image: PauseImage}}},
		}, meta.CreateOptions{})
		return err // refused until the default service account exists
	}))
	require.NoError(t, eventually(t.Context(), func(ctx context.Context) error {
		pod, err := pods.Get(ctx, "pause", meta.GetOptions{})
		if err == nil && pod.Status.Phase != core.PodRunning {
			return fmt.Errorf("the pod is %v", pod.Status)
		}
		return err
	}))
}

// requireAudited labels a Node with kubectl through Endpoint, and finds that in the audit log.
func requireAudited(t *testing.T, b *Bed, controller, worker *Host) {
	t.Helper()
	kubeconfig, err := controller.Kubeconfig(t.Context())
	require.NoError(t, err)
	require.NoError(t, writeFiles(b.Home, File{".kube/config", string(kubeconfig)}))
	mark, err := controller.Audit().Mark()
	require.NoError(t, err)
	out, err := b.Command(t.Context(), "kubectl", "--server", "https://"+Endpoint, "--tls-server-name", "kubernetes",
		"label", "node", worker.Name, "a=b").CombinedOutput()
	require.NoError(t, err, "%s", out)

	events, err := controller.Audit().Since(mark)
	require.NoError(t, err)
	writes := events.From("kubectl/").Writes()
	require.Len(t, writes, 1)
	require.Equal(t, []string{"patch", "nodes", worker.Name}, []string{writes[0].Verb, writes[0].Resource, writes[0].Name})
}

func TestKubeadm(t *testing.T) {
	b := start(t, Options{Version: PreviousVersion})
	hosts := add(t, b, Prepared, 2)
	client, err := Kubeadm(t.Context(), hosts[0], hosts[1])
	require.NoError(t, err)
	version, err := client.ServerVersion()
	require.NoError(t, err)
	require.Equal(t, PreviousVersion, version.GitVersion)
	requirePodRuns(t, client, hosts[1])
	requireAudited(t, b, hosts[0], hosts[1])
}

func TestK0sCluster(t *testing.T) {
	binary := RequireK0s(t)
	b := start(t, Options{})
	hosts := add(t, b, K0s, 2)
	client, err := K0sCluster(t.Context(), binary, hosts[0], hosts[1])
	require.NoError(t, err)
	requirePodRuns(t, client, hosts[1])
	requireAudited(t, b, hosts[0], hosts[1])
}

func TestMirrorMakesABareHostAController(t *testing.T) {
	b := start(t, Options{})
	h := add(t, b, Bare, 1)[0]
	for _, file := range append(h.Files(), File{"/etc/systemd/system/kubelet.service", kubeletUnit + kubeadmDropIn}) {
		require.NoError(t, h.WriteFile(t.Context(), file))
	}
	sh(t, h, fmt.Sprintf(`
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y -o Dpkg::Options::=--force-confold containerd conntrack iptables kmod
modprobe overlay
modprobe br_netfilter
echo net.ipv4.ip_forward=1 >/etc/sysctl.d/kubernetes.conf
sysctl --system
cd /usr/bin
for program in kubeadm kubelet; do
  url=%[1]s/%[2]s/bin/linux/%[3]s/$program
  curl -fsSO $url
  echo "$(curl -fsS $url.sha256)  $program" | sha256sum -c
  chmod +x $program
done
mkdir -p /opt/cni/bin && cd /opt/cni/bin
curl -fsSO %[4]s
curl -fsS %[4]s.sha256 | sha256sum -c
tar -xf *.tgz
kubeadm init --kubernetes-version %[2]s --control-plane-endpoint %[5]s`,
		ReleaseURL, DefaultVersion, runtime.GOARCH, CNIPluginsURL, Endpoint))

	client, err := h.Clientset(t.Context())
	require.NoError(t, err)
	require.NoError(t, WaitReady(t.Context(), client, h))
	requirePodRuns(t, client, h)
	require.Equal(t, 1, b.Mirror.Requests("/cni-plugins.tgz"))
}
