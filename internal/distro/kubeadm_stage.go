package distro

import (
	"context"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

const (
	cniArchive       = "/var/lib/nodectl/cni-plugins.tgz"
	crictlArchive    = "/var/lib/nodectl/crictl.tgz"
	containerdConfig = "/etc/containerd/config.toml"
	// firstWithoutCrictl is the first kubeadm that talks to the runtime by itself.
	firstWithoutCrictl = "1.31.0"
)

func (k *kubeadm) Stage(ctx context.Context, job Job) error {
	if job.Version == "" {
		return nil
	}
	spec := k.fleet.cluster.Kubeadm
	programs := map[string]download{}
	for _, name := range []string{"kubeadm", "kubelet", "kubectl"} {
		programs[path.Join(k.bin(), name)] = download{from: k.expand(strings.TrimSuffix(spec.Binaries, "/")+"/"+name, job.Version)}
	}
	if err := k.stagePrograms(ctx, job.Version, programs); err != nil {
		return err
	}
	if err := k.checkConfig(ctx, job); err != nil || k.Facts.State == plan.Member {
		return err
	}

	present, err := k.shell.Run(ctx, remote.Command{Script: `ls /opt/cni/bin/loopback 2>/dev/null || :; command -v crictl || :`})
	if err == nil && !strings.Contains(string(present), "loopback") {
		err = k.fetch(ctx, download{from: k.expand(spec.CNIPlugins, job.Version)}, placement{path: cniArchive, mode: 0o600})
	}
	if err == nil && !strings.Contains(string(present), "crictl") && version.MustParseGeneric(job.Version).LessThan(version.MustParseGeneric(firstWithoutCrictl)) {
		err = k.fetch(ctx, download{from: k.expand(spec.Crictl, job.Version)}, placement{path: crictlArchive, mode: 0o600})
	}
	return err
}

// checkConfig has kubeadm judge those of the user's documents that this host will read.
func (k *kubeadm) checkConfig(ctx context.Context, job Job) error {
	given := k.fleet.cluster.Kubeadm.Config
	var docs string
	if k.Facts.State == plan.Member {
		docs = render(k.optional(upgradeConfiguration)...)
	} else {
		if k.Role.IsController() && len(given) > 0 {
			docs = k.initConfig(job, "")
		}
		if ofKind(given, joinConfiguration) != nil {
			docs += k.joinConfig(&Invitation{token: "sample.0123456789abcdef"})
		}
	}
	if docs == "" {
		return nil
	}
	return k.run(ctx, "kubeadm-check", k.bin(), docs)
}
