//go:build linux

package bed

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/client-go/kubernetes"
)

// kubeadmConfig is in v1beta3, the one version that every kubeadm from 1.30 reads.
const kubeadmConfig = `apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: %s
apiServer:
  extraArgs:
    audit-policy-file: ` + auditPolicyFile + `
    audit-log-path: ` + auditFile + `
    audit-log-maxsize: "100000"
  extraVolumes:
    - {name: audit-policy, hostPath: ` + auditPolicyFile + `, mountPath: ` + auditPolicyFile + `, readOnly: true}
    - {name: audit-log, hostPath: ` + auditDir + `, mountPath: ` + auditDir + `}
`

// Kubeadm builds a cluster on Prepared hosts with kubeadm alone, waits until its Nodes are Ready and
// returns the controller's Clientset. The cluster has an audit log, and a stand-in for CoreDNS.
func Kubeadm(ctx context.Context, controller *Host, workers ...*Host) (*kubernetes.Clientset, error) {
	hosts := append([]*Host{controller}, workers...)
	if err := requireKind(Prepared, hosts...); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()

	var flag string
	if strings.HasPrefix(controller.bed.Version, "v1.30.") {
		flag = "--skip-phases=preflight" // it needs crictl, which hosts lack
	}
	const enable = "systemctl --quiet enable kubelet\n"
	join, err := controller.exec(ctx, enable+`cat >/root/kubeadm.yaml
kubeadm init --config /root/kubeadm.yaml $1 >&2
kubeadm token create --print-join-command`, fmt.Sprintf(kubeadmConfig, controller.bed.Version), flag)
	if err != nil {
		return nil, fmt.Errorf("kubeadm init: %w", err)
	}
	if err := Each(workers, func(h *Host) error {
		_, err := h.Exec(ctx, enable+strings.TrimSpace(join)+" "+flag)
		return err
	}); err != nil {
		return nil, fmt.Errorf("kubeadm join: %w", err)
	}
	client, err := controller.Clientset(ctx)
	if err != nil {
		return nil, err
	}
	return client, WaitReady(ctx, client, hosts...)
}
