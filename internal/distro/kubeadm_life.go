package distro

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

var bootstrapTokenID = regexp.MustCompile(`^([a-z0-9]{6})\.[a-z0-9]{16}$`)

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
	maps.Copy(flags, job.Flags)
	if service, err = k.withRegistration(flags); err != nil {
		return time.Time{}, err
	}

	install := step{scripts: []string{"kubeadm-install"}}
	digest := ""
	if k.Role.IsController() {
		digest = configDigest(k.fleet.cluster.Kubeadm)
	}
	if invitation := job.Invitation; invitation == nil {
		server := ""
		if endpoint := k.fleet.cluster.Kubeadm.Endpoint; endpoint != "" {
			server = "https://" + endpoint
		}
		install.args = []string{k.bin(), string(plan.Init), k.initConfig(job, ""), "", digest, server, "https://localhost:" + strconv.Itoa(k.apiPort())}
	} else {
		install.args = []string{k.bin(), string(plan.Join), k.joinConfig(invitation), discoveryKubeconfig(invitation), digest, invitation.server, ""}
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
