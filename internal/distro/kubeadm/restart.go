package kubeadm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/remote"
)

func (k *kubeadm) Restart(ctx context.Context, job distro.Job) (time.Time, error) {
	var changed []string
	if len(k.flagDrift()) > 0 {
		names := distro.FlagNames(k.changeable())
		service, err := k.withExtraArgs(k.DroppedFlags(names), k.changeable())
		if err != nil {
			return time.Time{}, err
		}
		changed = slices.Concat(host.Edits(k.kubelet.Service, service), k.NoteFlags(names))
	}
	upgrade, err := k.upgradeFor(ctx, job)
	if err != nil {
		return time.Time{}, err
	}
	// An upgrade writes the manifests and the kubelet's config from the cluster's settings. A restart of its own follows it.
	settings := &reconfiguration{kubeadm: k}
	if job.Version == "" {
		if settings, err = k.reconfiguration(ctx); err != nil {
			return time.Time{}, err
		}
	}
	vars := settings.vars()
	maps.Copy(vars, upgrade.vars())
	maps.Copy(vars, host.Vars{"new_environment": host.Bool(k.newEnvironment()), "environment": k.EnvironmentText(), "containerd_socket": ""})
	if socket := k.runningCRISocket(); isContainerd(socket) {
		vars["containerd_socket"] = socketPath(socket)
	}
	return host.ParseTime(k.Change(ctx, k.command("restart", vars, append(changed, settings.edits...)...)))
}

func (k *kubeadm) Undo(ctx context.Context) (time.Time, error) {
	return host.ParseUndo(k.Change(ctx, k.command("undo", host.Vars{})))
}

// newEnvironment reports whether the services must restart with other variables.
// That is also true after an unfinished restart, which may have written the variables and restarted nothing.
func (k *kubeadm) newEnvironment() bool {
	return len(k.EnvironmentDrift(k.kubelet)) > 0 || k.Report.Has("restarting")
}

// Settled asks the kubelet whether the control plane's pods are ready. After kubeadm has replaced the parts, a kubelet of a new minor
// version restarts etcd and the API server a few seconds after its Node is Ready. Until then the API still shows the old pods.
func (k *kubeadm) Settled(ctx context.Context) error {
	port := document.Number(document.Parse(k.Report["kubelet-config"]), 10250, "port")
	out, err := k.Link.Run(ctx, remote.Command{
		// The kubelet signs its own certificate, and is on the same host.
		Script: `pair=/etc/kubernetes/pki/apiserver-kubelet-client; curl -gfsSk --noproxy '*' -m 5 --cert $pair.crt --key $pair.key "$url"`,
		Vars:   host.Vars{"url": "https://" + net.JoinHostPort(k.kubeletAddress(), strconv.Itoa(port)) + "/pods"},
	})
	var pods corev1.PodList
	if err == nil {
		err = json.Unmarshal(out, &pods)
	}
	if err != nil {
		return fmt.Errorf("the kubelet doesn't list its pods\n%w", err) // Progress shows only the first line.
	}
	unsettled := errors.New("the kubelet runs no control plane yet")
	for _, pod := range pods.Items {
		if pod.Labels["tier"] != "control-plane" || pod.Annotations["kubernetes.io/config.source"] != "file" {
			continue
		}
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }) {
			return fmt.Errorf("%s is not ready", pod.Name)
		}
		unsettled = nil
	}
	return unsettled
}

func (k *kubeadm) kubeletAddress() string {
	address := cmp.Or(argv.Parse(k.kubelet.Command()).Value("--address"), document.Text(document.Parse(k.Report["kubelet-config"]), "address"))
	if address == "" || net.ParseIP(address).IsUnspecified() {
		return "localhost"
	}
	return address
}
