//go:build linux

package smoke

import (
	"context"
	"encoding/base64"
	"strings"
	"text/template"

	"github.com/stretchr/testify/require"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

const adminKubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf "

// listAddOns gives the fleet's file the manifests of a network operator and a webhook, in the worst order.
// The hosts must have no CNI file, and must be able to pull the bed's images from the repository.
func (f *fleet) listAddOns(repository string) {
	require.NoError(f.t, f.bed.PublishImage(f.t.Context(), "cmd/addon", "addon", "1"))
	certificate, key, err := cert.GenerateSelfSignedCertKey("webhook.pool-system.svc", nil, nil)
	require.NoError(f.t, err)
	var manifests strings.Builder
	require.NoError(f.t, template.Must(template.ParseFiles("testdata/addons.yaml.tmpl")).Execute(&manifests, struct {
		Image, Pause, Certificate, Key string
		Hosts                          []*bed.Host
	}{
		repository + "/addon:1", repository + "/pause:3.10.1",
		base64.StdEncoding.EncodeToString(certificate), base64.StdEncoding.EncodeToString(key), f.hosts,
	}))
	f.writeFile("addons.yaml", manifests.String())
	f.distro += "  manifests: [addons.yaml]\n"
	require.NoError(f.t, bed.RoutePods(f.t.Context(), f.hosts...))

	t, controller := f.t, f.hosts[0]
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(controller.Exec(context.Background(), adminKubectl+"get pods -A -o wide; "+adminKubectl+
				"get events -A --field-selector type=Warning; tail -n 5 /var/log/containers/kube-proxy* /var/log/containers/operator* || :"))
		}
	})
}

// requireAddOns checks what the one apply that built the cluster has left. Its output must have the debug messages.
func (f *fleet) requireAddOns(worker *bed.Host, shown result) {
	require.NotContains(f.t, shown.String(), "no CNI plugin")
	for _, late := range []string{
		`network/default: .*no matches for kind`,
		`configmap/network-system/settings: .*namespaces \S+network-system\S+ not found`,
		`pod/pool-system/client: .*error looking up service account`,
		`pool/pool-system/first: `,
	} {
		require.Regexp(f.t, late, shown.stderr, "the first try came too early")
	}
	require.Equal(f.t, worker.Name, f.sh(f.hosts[0], adminKubectl+"-n pool-system get pool/first -o jsonpath={.metadata.labels.admitted-on}"))
	agents, err := f.api().AppsV1().DaemonSets("network-system").Get(f.t.Context(), "agent", meta.GetOptions{})
	require.NoError(f.t, err)
	require.EqualValues(f.t, len(f.hosts), agents.Status.CurrentNumberScheduled)
}
