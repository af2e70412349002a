package kube

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// newCA returns a function that issues a new certificate for a subject, as a kubeconfig with the default names.
// As in real clusters, every CA has the same subject.
func newCA(t *testing.T) func(subject string) []byte {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	ca, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "kubernetes"}, key)
	require.NoError(t, err)
	encode := func(der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}) }
	return func(subject string) []byte {
		public, private, err := ed25519.GenerateKey(nil)
		require.NoError(t, err)
		der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{Subject: pkix.Name{CommonName: subject}}, ca, public, key)
		require.NoError(t, err)
		text, err := Admin{ca: encode(ca.Raw), cert: encode(der), key: private}.Kubeconfig("https://192.0.2.1:6443", "cluster", "admin")
		require.NoError(t, err)
		return text
	}
}

func loaded(t *testing.T, text []byte) *clientcmdapi.Config {
	t.Helper()
	file, err := clientcmd.Load(text)
	require.NoError(t, err)
	return file
}

func merge(t *testing.T, existing, admin []byte, wantContext string) []byte {
	t.Helper()
	merged, context, err := MergeKubeconfig(existing, admin)
	require.NoError(t, err)
	require.Equal(t, wantContext, context)
	got, err := ParseAdmin(merged)
	require.NoError(t, err)
	want, err := ParseAdmin(admin)
	require.NoError(t, err)
	require.Equal(t, want, got, "the current context has the new credentials")
	return merged
}

func TestMergeKeepsOtherClusters(t *testing.T) {
	for name, existing := range map[string][]byte{
		"the same names and address": newCA(t)("admin"),
		"a token, a plugin and relative paths": []byte(`
clusters: [{name: cluster, cluster: {server: "https://prod.example.com", certificate-authority: ca.crt}}]
users: [{name: admin, user: {token: secret}}, {name: sso, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login}}}]
contexts: [{name: cluster, context: {cluster: cluster, user: admin, namespace: web}}]`),
	} {
		admin := newCA(t)("admin")
		merged := merge(t, existing, admin, "cluster-2")
		before, after := loaded(t, existing), loaded(t, merged)
		require.Subset(t, after.Clusters, before.Clusters, name)
		require.Subset(t, after.AuthInfos, before.AuthInfos, name)
		require.Subset(t, after.Contexts, before.Contexts, name)
		require.Equal(t, merged, merge(t, merged, admin, "cluster-2"), "a second merge changes nothing")
	}
}

func TestMergeUpdatesItsOwnEntries(t *testing.T) {
	issue := newCA(t)
	file := loaded(t, merge(t, nil, issue("admin"), "cluster"))
	file.Contexts["cluster"].Namespace, file.Clusters["cluster"].ProxyURL = "web", "http://proxy.example.com"
	edited, err := clientcmd.Write(*file)
	require.NoError(t, err)

	renewed := loaded(t, merge(t, edited, issue("admin"), "cluster"))
	require.Equal(t, file.Contexts, renewed.Contexts)
	require.Equal(t, file.Clusters, renewed.Clusters)
	require.Len(t, renewed.AuthInfos, 1)

	other := loaded(t, merge(t, edited, issue("someone else"), "cluster-2"))
	require.Equal(t, []string{"admin", "admin-2"}, slices.Sorted(maps.Keys(other.AuthInfos)))
}

func TestMergeDoesNotFillInAnotherContextsMissingEntries(t *testing.T) {
	// With several files in KUBECONFIG, these entries are in another one.
	existing := []byte(`contexts: [{name: prod, context: {cluster: cluster, user: admin}}]`)
	merged := loaded(t, merge(t, existing, newCA(t)("admin"), "cluster"))
	require.NotContains(t, merged.Clusters, "cluster")
	require.NotContains(t, merged.AuthInfos, "admin")
}

func TestIsKubeconfig(t *testing.T) {
	for text, want := range map[string]bool{
		"":                                   true,
		"\n":                                 true,
		"apiVersion: v1\nkind: Config":       true,
		`{"clusters": [], "users": null}`:    true,
		"spec: {hosts: []}":                  false,
		"apiVersion: v1\nkind: Secret":       false,
		"export PATH=/bin":                   false,
		"users: [alice, bob]":                false,
		"kind: Config\n---\nkind: ConfigMap": false,
		"\x00\x01":                           false,
	} {
		require.Equal(t, want, IsKubeconfig([]byte(text)), "%q", text)
	}
}
