// Package kube is nodectl's client of the Kubernetes API. It is the only package that imports client-go.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs may name it.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nodectl/nodectl/internal/plan"
)

const (
	fieldManager = "nodectl"
	// inClusterName is in every API server's certificate, so it is valid for any address.
	inClusterName = "kubernetes.default.svc"
)

// Client talks to one cluster.
type Client struct {
	// Server is the URL of the API.
	Server string
	// Context is the name of the kubeconfig's context, if there is one.
	Context string
	// ClusterID identifies the certificate authority that the client trusts.
	ClusterID string

	config *rest.Config
	http   *http.Client
	api    *kubernetes.Clientset
	health serverHealth
}

// FromKubeconfig uses a kubeconfig as kubectl would. Empty arguments mean kubectl's defaults.
func FromKubeconfig(path, kubeContext string) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = path, nil
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: kubeContext})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster found: pass --kubeconfig, or use -c with a file that lists a controller with an ssh address")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	client, err := newClient(config)
	if err != nil {
		return nil, err
	}
	file, err := loader.RawConfig()
	client.Context = cmp.Or(kubeContext, file.CurrentContext)
	return client, err
}

// InCluster uses the service account of the pod that nodectl runs in, and never a kubeconfig.
func InCluster() (*Client, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("--in-cluster works only in a pod that has a service account: %w", err)
	}
	return newClient(config)
}

// Admin is a cluster's own administrator credentials.
type Admin struct {
	Server string
	// ServerName, if set, is the name that a kubeconfig checks in the server's certificate.
	ServerName    string
	ca, cert, key []byte
}

// ParseAdmin takes the certificates from a controller's kubeconfig. It takes nothing
// else, because a host must not be able to name a local file or a command to run.
func ParseAdmin(kubeconfig []byte) (Admin, error) {
	file, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return Admin{}, errors.New("its admin kubeconfig is malformed") // The cause might quote the key.
	}
	if current := file.Contexts[file.CurrentContext]; current != nil {
		cluster, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
		if cluster != nil && user != nil && len(cluster.CertificateAuthorityData) > 0 && len(user.ClientKeyData) > 0 {
			return Admin{cluster.Server, "", cluster.CertificateAuthorityData, user.ClientCertificateData, user.ClientKeyData}, nil
		}
	}
	return Admin{}, errors.New("its admin kubeconfig holds no client certificate: pass --kubeconfig")
}

// Kubeconfig writes the credentials as a kubeconfig for the given server.
func (a Admin) Kubeconfig(server, cluster, user string) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{cluster: {Server: server, TLSServerName: a.ServerName, CertificateAuthorityData: a.ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {ClientCertificateData: a.cert, ClientKeyData: a.key}},
		Contexts:       map[string]*clientcmdapi.Context{cluster: {Cluster: cluster, AuthInfo: user}},
		CurrentContext: cluster,
	})
}

// Through returns a client that reaches the API over the connections that dial opens.
func Through(admin Admin, dial func(context.Context) (net.Conn, error)) (*Client, error) {
	return newClient(&rest.Config{
		Host:       admin.Server,
		ServerName: inClusterName, CAData: admin.ca, CertData: admin.cert, KeyData: admin.key,
		Dial:  func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
	})
}

func newClient(config *rest.Config) (*Client, error) {
	config.QPS = -1 // The server's priority and fairness does the throttling.
	config.UserAgent = fieldManager
	config.ContentType = runtime.ContentTypeProtobuf
	config.WarningHandler = rest.NoWarnings{}
	// Compressing a list takes the server longer than sending it, except on the slowest links.
	config.DisableCompression = true
	httpClient, err := newHTTPClient(config)
	if err != nil {
		return nil, err
	}
	api, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	loaded := rest.CopyConfig(config) // The client itself must keep reading files, which may be renewed.
	err = rest.LoadTLSFiles(loaded)
	return &Client{Server: config.Host, ClusterID: plan.ClusterID(loaded.CAData), config: config, http: httpClient, api: api}, err
}
