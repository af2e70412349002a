package kubeadm

import (
	"context"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

const (
	cniArchive    = "/var/lib/nodectl/cni-plugins.tgz"
	crictlArchive = "/var/lib/nodectl/crictl.tgz"
	// firstWithoutCrictl is the first kubeadm that talks to the runtime by itself.
	firstWithoutCrictl = "1.31.0"
)

func (k *kubeadm) Stage(ctx context.Context, job distro.Job) error {
	if job.Version == "" {
		return k.checkConfig(ctx)
	}
	spec := k.Cluster.Kubeadm
	program := func(name, versionArgs string) host.Program {
		from := k.Expand(spec.Binaries+"/"+name, job.Version)
		return host.Program{From: from, Path: path.Join(k.bin(), name), VersionArgs: versionArgs}
	}
	err := k.StagePrograms(ctx, job.Version, program("kubeadm", "version -o short"), program("kubectl", "version --client"), program("kubelet", "--version"))
	if err != nil {
		return err
	}
	if err := k.checkConfig(ctx); err != nil || k.Facts.State == plan.Member {
		return err
	}

	present, err := k.Link.Run(ctx, remote.Command{Script: `ls /opt/cni/bin/loopback 2>/dev/null || :; command -v crictl || :`})
	if err == nil && !strings.Contains(string(present), "loopback") {
		err = k.Fetch(ctx, host.Download{From: k.Expand(spec.CNIPlugins, job.Version)}, host.Placement{Path: cniArchive, Mode: 0o600})
	}
	if err == nil && !strings.Contains(string(present), "crictl") && version.MustParseGeneric(job.Version).LessThan(version.MustParseGeneric(firstWithoutCrictl)) {
		err = k.Fetch(ctx, host.Download{From: k.Expand(spec.Crictl, job.Version)}, host.Placement{Path: crictlArchive, Mode: 0o600})
	}
	return err
}

// checkConfig has kubeadm validate the user's documents that this host will read.
func (k *kubeadm) checkConfig(ctx context.Context) error {
	given := k.Cluster.Kubeadm.Config
	var docs string
	if k.Facts.State == plan.Member {
		docs = document.Render(k.optional(upgradeConfiguration)...)
		if k.Facts.Controller && len(k.optional(clusterConfiguration, kubeletConfiguration, proxyConfiguration)) > 0 {
			docs += k.initConfig("")
		}
	} else {
		if k.Role.IsController() && len(given) > 0 {
			docs = k.initConfig("")
		}
		if ofKind(given, joinConfiguration) != nil {
			docs += k.joinConfig(&distro.JoinToken{Value: "sample.0123456789abcdef"})
		}
	}
	if docs == "" {
		return nil
	}
	_, err := k.Change(ctx, k.command("check", host.Vars{"config": docs}))
	return err
}
