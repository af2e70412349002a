package fleet

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/importer"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

const k0sDefaults = "spec: {api: {port: 6443}, network: {provider: kuberouter}, images: {pause: {version: '3'}}, telemetry: {enabled: false}}"

// answering returns a fleet whose hosts, named by their number, give these replies to the probe.
func answering(cluster *config.Cluster, replies []string) *Fleet {
	f := New(cluster, nil, "")
	f.newLink = func(_ *remote.Dialer, to config.Transport) host.Link {
		return &recording{reply: replies[to.Address()[1]-'0'], answer: func(c remote.Command) (string, error) {
			if strings.Contains(c.Script, "config create") {
				return k0sDefaults, nil
			}
			return apiServerPod, nil
		}}
	}
	return f
}

// adopted returns the file for hosts that give these replies. It checks that the file has no secret, and that they match it.
func adopted(t *testing.T, distribution, version string, api objects, replies ...string) string {
	d, survey := &config.Description{}, &config.Cluster{}
	f := answering(survey, replies)
	f.Choose(distribution, version)
	for i := range replies {
		entry := &config.HostDescription{Name: fmt.Sprint("h", i), Role: config.ControllerWorker}
		entry.SSH = &config.SSH{Address: entry.Name}
		require.Nil(t, f.Observe(t.Context(), &entry.Host, nil).Failure)
		d.Hosts = append(d.Hosts, entry)
	}
	require.NoError(t, f.Describe(t.Context(), api, d, version, false))
	result := importer.FromDescription(d)
	require.NotContains(t, fmt.Sprint(string(result.YAML), result.Warnings), "hush")

	environ := config.Environ{}
	for _, variable := range d.Variables {
		environ[variable.Name] = variable.Value
	}
	cluster, err := loader.Load([]config.Source{{Data: result.YAML}}, environ)
	require.NoError(t, err, "%s", result.YAML)
	f = answering(cluster, replies)
	var facts []*plan.Facts
	for _, entry := range cluster.Hosts {
		facts = append(facts, f.Observe(t.Context(), entry, nil))
	}
	require.Zero(t, f.CompareSettings(t.Context(), api), "%s", result.YAML)
	for _, found := range facts {
		require.Empty(t, found.Settings, "%s", result.YAML)
		require.Empty(t, found.Blocking(plan.BlocksApply))
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(string(result.YAML), "# ", "")), " ")
}

func TestDescribeK0s(t *testing.T) {
	const version = "v1.34.3+k0s.0"
	controller, worker := fixture(t, "k0s-controller"), fixture(t, "k0s-worker")
	file := adopted(t, "k0s", version, nil, controller, worker)
	require.Contains(t, file, "config: spec: network: provider: custom telemetry: enabled: false hosts:")
	require.Contains(t, file, "- --kubelet-extra-args='--v=1 --max-pods=50'")
	require.NotContains(t, file, "token")

	kine := strings.Replace(controller, "  storage:\n", "  storage:\n    kine: {dataSource: 'mysql://k0s:hush@tcp(db)/k0s'}\n", 1)
	require.Contains(t, adopted(t, "k0s", version, nil, kine), `dataSource: "${SECRET_DATASOURCE}"`)

	plain := strings.Replace(controller, "provider: custom", "provider: kuberouter", 1)
	require.NotContains(t, adopted(t, "k0s", version, nil, plain), "config:")
	require.Contains(t, adopted(t, "k0s", version, nil, controller, plain), "h0 and h1 differ in spec.network.provider")

	dynamic := strings.ReplaceAll(controller, "--enable-worker=true", "--enable-worker=true --enable-dynamic-config=true")
	api := objects{k0sConfigPath: `{"spec": {"images": {"pause": {"version": "3"}}, "scheduler": {"extraArgs": {"v": "2"}}}}`}
	require.Contains(t, adopted(t, "k0s", version, api, dynamic), `dynamicConfig: true config: spec: scheduler: extraArgs: v: "2" hosts:`)
}

func TestDescribeKubeadm(t *testing.T) {
	controller := func(unit, flags string, sections ...string) string {
		return withSections(kubeadmReply(unit, flags, ""), append([]string{"clock\n0", "apiserver\n" + apiServerPod, "kubelet-config\n" + storedKubelet}, sections...)...)
	}
	api := kubeadmObjects()
	api[systemMaps+"kubeadm-config"] = configMap("ClusterConfiguration", storedCluster+"scheduler: {extraArgs: [{name: a-token, value: hush}, {name: v, value: '2'}]}")
	const flags = "--cloud-secret=hush --provider-id=a$b --container-runtime-endpoint=unix:///var/run/crio/crio.sock"
	file := adopted(t, "kubeadm", "v1.34.3", api, controller("Environment=HTTP_PROXY=http://u:hush@proxy", flags))
	for _, text := range []string{
		"- kind: ClusterConfiguration apiServer: extraArgs: - name: event-ttl value: 2h - kind: KubeletConfiguration imageMinimumGCAge: 3m0s maxPods: 60 - kind: Init",
		"criSocket: unix:///run/crio/crio.sock", "installFlags: - --x=1 - --provider-id=a$$b",
		"left out the flag --cloud-secret", "environment variable HTTP_PROXY", "a-token, which may hold a secret", "extraArgs.v, because its stored value isn't in use on h0",
	} {
		require.Contains(t, file, text)
	}

	written := adopted(t, "kubeadm", "v1.30.5", kubeadmObjects(), controller("", flags, "written\n--cloud-secret"))
	require.Contains(t, written, "--cloud-secret='${SECRET_CLOUD_SECRET}'", "without it, the plan would remove the flag")
	require.Contains(t, written, "set the variable SECRET_CLOUD_SECRET")
	require.Contains(t, written, "extraArgs: event-ttl: 2h", "as v1beta3 has it")
}

func TestAClusterWithOtherCertificatesIsNotDescribed(t *testing.T) {
	for dir, refusal := range map[string]string{"/etc/kubernetes/ssl": "Kubespray's cluster", "/srv/pki": "its certificatesDir is /srv/pki"} {
		api := kubeadmObjects()
		api[systemMaps+"kubeadm-config"] = configMap("ClusterConfiguration", storedCluster+"certificatesDir: "+dir)
		f := answering(&config.Cluster{}, nil)
		f.Choose("kubeadm", "v1.34.3")
		require.ErrorContains(t, f.Describe(t.Context(), api, &config.Description{}, "v1.34.3", false), refusal)
	}
}

func TestK0sControllersWithoutEtcdAreFoundByTheirLeases(t *testing.T) {
	reply := strings.Replace(fixture(t, "k0s-controller"), "  storage:\n", "  storage:\n    type: kine\n", 1)
	reply = strings.Replace(reply, "BOUNDARY k0s-etcd\n", "BOUNDARY unused\n", 1)
	h, _ := observe(t, "spec: {k0s: {}, hosts: [{role: controller, ssh: {address: a}}]}", reply)
	lease := func(name string, age time.Duration) string {
		return fmt.Sprintf(`{"metadata": {"name": %q}, "spec": {"renewTime": %q}}`, name, h.facts().Clock.Add(-age).Format(metav1.RFC3339Micro))
	}
	leases := []string{lease("worker", 0), lease("k0s-ctrl-b", time.Minute), lease("k0s-ctrl-removed", 48*time.Hour)}
	api := objects{"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases": `{"items": [` + strings.Join(leases, ",") + "]}"}
	controllers, err := h.fleet.NodelessControllers(t.Context(), api, h.Host)
	require.NoError(t, err)
	require.Equal(t, []plan.EtcdMember{{Name: "b"}}, controllers)
}

func TestDescribeAnEndpointThatNodectlSetUp(t *testing.T) {
	const virtual = `{"virtualIPs": ["192.0.2.100"], "servers": ["192.0.2.1:6443"], "own": "192.0.2.1:6443"}`
	for _, c := range []struct{ endpoint, services, want string }{
		{config.LocalEndpoint, `{"balancer": true, "servers": ["192.0.2.1:6443"]}`, "localBalancer: true"},
		{"192.0.2.100:6443", virtual, `virtualIP: "192.0.2.100"`},
		{"api.example.com:6443", virtual, `endpoint: api.example.com:6443 virtualIP: "192.0.2.100"`},
		{"192.0.2.100:6443", "", `endpoint: "192.0.2.100:6443"`},
	} {
		api := kubeadmObjects()
		api[systemMaps+"kubeadm-config"] = configMap("ClusterConfiguration", storedCluster+"controlPlaneEndpoint: "+c.endpoint)
		name, _, _ := strings.Cut(c.endpoint, ":")
		reply := withSections(kubeadmReply("", "", ""), "clock\n0", "apiserver\n"+apiServerPod, "kubelet-config\n"+storedKubelet,
			"endpoint\n"+c.services, "kubeadm-certificate pki/apiserver.crt\n"+certificateFor(t, name))
		require.Contains(t, adopted(t, "kubeadm", "v1.34.3", api, reply), "version: v1.34.3 "+c.want+" config:")
	}
}

func certificateFor(t *testing.T, name string) string {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
