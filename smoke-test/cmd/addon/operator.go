package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

const (
	credentials = "/var/run/secrets/kubernetes.io/serviceaccount/"

	networkDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: networks.operator.example.com},
  spec: {group: operator.example.com, scope: Cluster, names: {kind: Network, plural: networks},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	agentNamespace = `{apiVersion: v1, kind: Namespace, metadata: {name: network-system}}`
	agents         = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {hostNetwork: true, tolerations: [{operator: Exists}],
    volumes: [{name: cni, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}],
    containers: [{name: agent, image: %q, args: [agent], volumeMounts: [{name: cni, mountPath: /etc/cni/net.d}],
      env: [{name: CONFIGS, value: %q}, {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}]}}}}`
)

// operate works as Calico's operator does. It makes its own CRD, waits for an object of that kind,
// and only then makes the network plugin's namespace and DaemonSet.
func operate() error {
	api, err := inCluster()
	if err != nil {
		return err
	}
	api.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", networkDefinition)
	var network struct {
		Spec struct {
			Image   string
			Configs json.RawMessage
		}
	}
	if err := json.Unmarshal(api.insist(http.MethodGet, "/apis/operator.example.com/v1/networks/default", ""), &network); err != nil {
		return err
	}
	api.create("/api/v1/namespaces", agentNamespace)
	api.create("/apis/apps/v1/namespaces/network-system/daemonsets", fmt.Sprintf(agents, network.Spec.Image, network.Spec.Configs))
	return nil
}

// apiServer is reached at its Service's address, so through kube-proxy.
type apiServer struct {
	client     *http.Client
	url, token string
}

func inCluster() (apiServer, error) {
	token, tokenErr := os.ReadFile(credentials + "token")
	ca, caErr := os.ReadFile(credentials + "ca.crt")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return apiServer{
		client: &http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}},
		url:    "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")),
		token:  string(token),
	}, errors.Join(tokenErr, caErr)
}

func (a apiServer) create(path, object string) { a.insist(http.MethodPost, path, object) }

// insist repeats a request until it succeeds, or the object that it creates exists.
func (a apiServer) insist(method, path, body string) []byte {
	for ; ; time.Sleep(200 * time.Millisecond) {
		reply, err := a.request(method, path, body)
		if err == nil {
			return reply
		}
		log.Println(method, path, err)
	}
}

func (a apiServer) request(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, a.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/yaml")
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusMultipleChoices && response.StatusCode != http.StatusConflict {
		return nil, errors.New(response.Status)
	}
	return io.ReadAll(response.Body)
}
