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
	var verb, version string
	switch {
	case job.First:
		verb, version = "apply", job.Version
	case job.Version != "":
		verb = "node"
	}
	upgradeConfig, err := k.upgradeConfig(ctx, verb)
	if err != nil {
		return time.Time{}, err
	}
	kubeconfig := kubeletKubeconfig
	if k.Facts.Controller {
		kubeconfig = adminKubeconfig
	}
	// An upgrade writes the manifests and the kubelet's config from the stored settings. A restart of its own follows it.
	settings := &reconfiguration{kubeadm: k}
	if verb == "" {
		if settings, err = k.reconfiguration(ctx); err != nil {
			return time.Time{}, err
		}
	}
	vars := settings.vars()
	maps.Copy(vars, host.Vars{
		"verb": verb, "version": version, "config": upgradeConfig, "kubeconfig": kubeconfig,
		"new_environment": host.Bool(k.newEnvironment()), "environment": k.EnvironmentText(),
	})
	return host.ParseTime(k.Change(ctx, k.command("restart", vars, append(changed, settings.edits...)...)))
}

func (k *kubeadm) Undo(ctx context.Context) (time.Time, error) {
	return host.ParseUndo(k.Change(ctx, k.command("undo", host.Vars{})))
}

// upgradeConfig returns the config for `kubeadm upgrade VERB`, or nothing if it needs none.
// It adds the patches that the host was installed with, because kubeadm would drop them.
func (k *kubeadm) upgradeConfig(ctx context.Context, verb string) (string, error) {
	if verb == "" {
		return "", nil
	}
	dir, err := k.installPatches(ctx)
	if dir == "" || err != nil {
		return document.Render(k.optional(upgradeConfiguration)...), err
	}
	doc := k.userDocument(upgradeConfiguration)
	document.PutDefault(doc, dir, verb, "patches", "directory")
	return document.Render(doc), nil
}

// installPatches returns the directory of patches that the file names for this host's install, if any.
// A controller may have been installed by init or by join, so it takes the first of the two that it has.
func (k *kubeadm) installPatches(ctx context.Context) (string, error) {
	dirs := []string{patchesDir(k.Cluster.Kubeadm, joinConfiguration), patchesDir(k.Cluster.Kubeadm, initConfiguration)}
	if !k.Facts.Controller || dirs[0] == dirs[1] {
		return dirs[0], nil
	}
	if controllers := k.Controllers(); len(controllers) > 0 && controllers[0].Host == k.Host {
		slices.Reverse(dirs)
	}
	found, err := k.Exec(ctx, remote.Command{Script: `for dir; do if [ -d "$dir" ]; then echo "$dir"; break; fi; done`, Args: dirs})
	return cmp.Or(found, dirs[0]), err // If it has neither, kubeadm reports the missing directory.
}

// newEnvironment reports whether the services must restart with other variables.
// That is also true after an unfinished restart, which may have written the variables and restarted nothing.
func (k *kubeadm) newEnvironment() bool {
	return len(k.EnvironmentDrift(k.kubelet)) > 0 || k.Report.Has("restarting")
}

// Settled asks the kubelet whether the control plane's pods are ready. A kubelet of a new minor version restarts etcd
// and the API server a few seconds after its Node is Ready, and until then the API still shows the old pods.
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
		return fmt.Errorf("asking the kubelet for its pods: %w", err)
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
