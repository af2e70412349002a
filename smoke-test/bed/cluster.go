//go:build linux

package bed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const clusterTimeout = 5 * time.Minute

// Kubeconfig returns an admin kubeconfig aimed at this kubeadm or k0s controller, whoever built it.
func (h *Host) Kubeconfig(ctx context.Context) ([]byte, error) {
	text, err := h.Exec(ctx, `if [ -e /etc/kubernetes/admin.conf ]; then cat /etc/kubernetes/admin.conf
elif command -v k0s >/dev/null; then k0s kubeconfig admin
else echo "no kubeadm or k0s controller runs here" >&2; exit 1; fi`)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.Load([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("admin kubeconfig of %s: %w", h.Name, err)
	}
	for _, cluster := range config.Clusters {
		cluster.Server = "https://" + h.Address + ":6443"
	}
	return clientcmd.Write(*config)
}

// RESTConfig is Kubeconfig for Go code: it dials into the test network, has no rate limit, and its
// requests aren't counted as audit events.
func (h *Host) RESTConfig(ctx context.Context) (*rest.Config, error) {
	kubeconfig, err := h.Kubeconfig(ctx)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.Dial = h.bed.DialContext
	config.Proxy = http.ProxyURL(nil) // whatever the environment says
	return asBed(config), nil
}

// Clientset is a client made from RESTConfig.
func (h *Host) Clientset(ctx context.Context) (*kubernetes.Clientset, error) {
	config, err := h.RESTConfig(ctx)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

// WaitReady waits until each host has a Node that is Ready and no longer tainted as not ready.
func WaitReady(ctx context.Context, client kubernetes.Interface, hosts ...*Host) error {
	for _, h := range hosts {
		err := eventually(ctx, func(ctx context.Context) error {
			node, err := client.CoreV1().Nodes().Get(ctx, h.Name, meta.GetOptions{})
			if err != nil {
				return err
			}
			i := slices.IndexFunc(node.Status.Conditions, func(c core.NodeCondition) bool { return c.Type == core.NodeReady })
			switch {
			case i < 0 || node.Status.Conditions[i].Status != core.ConditionTrue:
				return fmt.Errorf("its conditions are %v", node.Status.Conditions)
			case slices.ContainsFunc(node.Spec.Taints, func(t core.Taint) bool { return t.Key == core.TaintNodeNotReady }):
				return fmt.Errorf("it has the taint %s", core.TaintNodeNotReady)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("wait for Node %s: %w", h.Name, err)
		}
	}
	return nil
}

// eventually repeats try until it succeeds. When time runs out, the error says how it last failed.
func eventually(ctx context.Context, try func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, clusterTimeout, true, func(ctx context.Context) (bool, error) {
		err := try(ctx)
		if last == nil || ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

func requireKind(kind Kind, hosts ...*Host) error {
	for _, h := range hosts {
		if h.Kind != kind {
			return fmt.Errorf("%s is a %s host, and this cluster needs %s ones", h.Name, h.Kind, kind)
		}
	}
	return nil
}
