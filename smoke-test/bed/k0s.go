//go:build linux

package bed

import (
	"context"
	"fmt"

	"k8s.io/client-go/kubernetes"
)

// K0sConfig is a ClusterConfig that works in the bed and keeps an audit log.
const K0sConfig = `apiVersion: k0s.k0sproject.io/v1beta1
kind: ClusterConfig
metadata:
  name: k0s
spec:
  api:
    extraArgs:
      audit-policy-file: ` + auditPolicyFile + `
      audit-log-path: ` + auditFile + `
      audit-log-maxsize: "100000"
  network:
    provider: custom
  telemetry:
    enabled: false
`

// K0sControllerFlag leaves out the components whose images or programs the bed lacks. Workers need no flag.
const K0sControllerFlag = "--disable-components=konnectivity-server,metrics-server,coredns,kube-proxy,autopilot,helm"

// K0sCluster builds a cluster on K0s hosts with the given k0s binary alone, waits until its Nodes are
// Ready and returns the controller's Clientset. The controller is a plain one, with no Node.
func K0sCluster(ctx context.Context, binary string, controller *Host, workers ...*Host) (*kubernetes.Clientset, error) {
	hosts := append([]*Host{controller}, workers...)
	if err := requireKind(K0s, hosts...); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()

	const path = "/bed/k0s"
	if err := controller.bed.Mirror.PublishFile(path, binary); err != nil {
		return nil, err
	}
	if err := Each(hosts, func(h *Host) error {
		_, err := h.Exec(ctx, "curl -fsS -o /usr/local/bin/k0s "+MirrorURL+path+"\nchmod 755 /usr/local/bin/k0s")
		return err
	}); err != nil {
		return nil, fmt.Errorf("download k0s: %w", err)
	}

	if _, err := controller.exec(ctx, `cat >/etc/k0s/k0s.yaml
k0s install controller --config /etc/k0s/k0s.yaml `+K0sControllerFlag+`
k0s start`, K0sConfig); err != nil {
		return nil, fmt.Errorf("install the k0s controller: %w", err)
	}
	var token string
	if err := eventually(ctx, func(ctx context.Context) (err error) {
		token, err = controller.Exec(ctx, "k0s token create --role worker --expiry 1h")
		return err
	}); err != nil {
		return nil, fmt.Errorf("wait for the k0s controller: %w", err)
	}
	if err := Each(workers, func(h *Host) error {
		_, err := h.exec(ctx, `cat >/etc/k0s/k0stoken
k0s install worker --token-file /etc/k0s/k0stoken
k0s start`, token)
		return err
	}); err != nil {
		return nil, fmt.Errorf("install the k0s workers: %w", err)
	}
	client, err := controller.Clientset(ctx)
	if err != nil {
		return nil, err
	}
	return client, WaitReady(ctx, client, workers...)
}
