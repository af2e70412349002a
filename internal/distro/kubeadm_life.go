package distro

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

var bootstrapTokenID = regexp.MustCompile(`^([a-z0-9]{6})\.[a-z0-9]{16}$`)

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
	if err := k.stagePrograms(ctx, job.Version, programs); err != nil || k.Facts.Stage == plan.Member {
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

func (k *kubeadm) Install(ctx context.Context, job Job) (time.Time, error) {
	if err := k.prepare(ctx); err != nil {
		return time.Time{}, err
	}
	before := k.kubelet.Service
	service, err := k.withExtraArgs(k.dropped(nil), k.declared())
	if err != nil {
		return time.Time{}, err
	}
	// Labels and taints that the host's flags hold already stay.
	k.kubelet.Service = service
	flags := k.registered(service)
	for key, value := range job.Flags {
		flags[key] = value
	}
	if service, err = k.withRegistration(flags); err != nil {
		return time.Time{}, err
	}

	install := step{scripts: []string{"kubeadm-install"}}
	digest := ""
	if k.Role.IsController() {
		digest = configDigest(k.fleet.cluster.Kubeadm)
	}
	if invitation := job.Invitation; invitation == nil {
		install.args = []string{k.bin(), string(plan.Init), k.initConfig(job, ""), "", digest}
	} else {
		install.args = []string{k.bin(), string(plan.Join), k.joinConfig(invitation), discoveryKubeconfig(invitation), digest}
		install.secrets = []string{invitation.token, invitation.certificateKey}
	}
	install.args = slices.Concat(install.args, k.noteWritten(flagNames(k.changeable())), edits(before, service))
	return timed(k.do(ctx, install))
}

// prepare installs the runtime, the programs and the unit, and reads the unit back.
func (k *kubeadm) prepare(ctx context.Context) error {
	envFile := "/etc/default/kubelet"
	if k.isLike("rhel", "fedora", "centos") {
		envFile = "/etc/sysconfig/kubelet"
	}
	_, unfit := k.extraArgsFile()
	keepsConfig := slices.ContainsFunc(k.Files, func(f config.File) bool { return f.Dst == containerdConfig })
	err := k.run(ctx, "kubeadm-prepare", k.bin(), cniArchive, crictlArchive, envFile,
		yes(unfit != nil), yes(k.managesRuntime()), yes(keepsConfig), k.environmentText())
	if err == nil {
		err = k.Refresh(ctx)
	}
	k.kubelet = k.report.unit(kubeletUnit)
	return err
}

func (k *kubeadm) Invite(ctx context.Context, job Job, asController bool) (*Invitation, error) {
	invitation := &Invitation{server: serverOf(k.report["kubeadm-admin"]).String(), ca: k.report["kubeadm-ca"]}
	sharing := ""
	if asController {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // It never fails.
		invitation.certificateKey, invitation.Secrets = hex.EncodeToString(key), []string{"kubeadm-certs"}
		sharing = k.initConfig(job, invitation.certificateKey)
	}
	token, err := k.do(ctx, step{
		scripts: []string{"kubeadm-invite"}, args: []string{k.bin(), InvitationLifetime.String(), sharing}, secrets: []string{invitation.certificateKey},
	})
	if err != nil {
		return invitation, err
	}
	invitation.token = token
	return invitation, invitation.revokedBy(token)
}

// revokedBy notes the Secret of a bootstrap token, which is named after the part that isn't secret.
func (i *Invitation) revokedBy(token string) error {
	id := capture(bootstrapTokenID, token)
	if id == "" {
		return errors.New("the controller gave no join token")
	}
	i.Secrets = append(i.Secrets, "bootstrap-token-"+id)
	return nil
}

func (k *kubeadm) Wipe(ctx context.Context) error {
	// A unit that takes no extra arguments holds none of nodectl's.
	service, _ := k.withExtraArgs(slices.Concat(k.dropped(nil), flagNames(k.declared()), []string{nodeLabels, registerTaints}), nil)
	return k.run(ctx, "kubeadm-reset", append([]string{k.bin()}, edits(k.kubelet.Service, service)...)...)
}
