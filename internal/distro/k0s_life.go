package distro

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/systemd"
)

var kubeconfigToken = regexp.MustCompile(`token: (\S+)`)

const (
	k0sReleases = "https://github.com/k0sproject/k0s/releases/download/%v/k0s-%v-%p"
	k0sChannels = "https://docs.k0sproject.io/"
	backupPath  = "/var/lib/nodectl/backup.tar.gz"
)

// step runs a k0s script. The config is empty where it isn't to be written.
func (k *k0s) step(name, k0sConfig string, args ...string) step {
	return step{
		scripts: []string{"k0s-lib", name},
		args:    append([]string{k.program(), k.role(), k.dataDir(), k.configPath(), k0sConfig, k.environmentText()}, args...),
	}
}

// newConfig is the config that a job writes, if any.
func (k *k0s) newConfig(job Job) string {
	if !k.Role.IsController() {
		return ""
	}
	if k.Facts.State == plan.Member {
		if drift, _ := k.configDrift(); len(drift) == 0 {
			return ""
		}
	}
	return render(k.configFor(job.Controllers, k.guessedPrivateAddress()))
}

func (k *k0s) Stage(ctx context.Context, job Job) error {
	source := download{from: cmp.Or(k.K0sBinaryPath, k.expand(cmp.Or(k.K0sDownloadURL, k0sReleases), job.Version)), sha256: k.K0sSHA256}
	var err error
	switch {
	case k.UseExistingK0s:
	case job.Version != "":
		err = k.stagePrograms(ctx, job.Version, map[string]download{k.program(): source})
	case k.Facts.State != plan.Member:
		err = k.fetch(ctx, source, staged(k.program())) // With no version named, a local program is taken as it is.
	}
	// k0s install checks a new host's flags.
	var flags []string
	if k.Facts.State == plan.Member && len(k.flagDrift(k.installed())) > 0 {
		flags = k.declared("")
	}
	k0sConfig := k.newConfig(job)
	if err != nil || k0sConfig == "" && flags == nil {
		return err
	}
	gates := strings.Join(k.declared("").Values("--feature-gates"), ",")
	_, err = k.do(ctx, k.step("k0s-check", k0sConfig, append([]string{gates}, flags...)...))
	return err
}

func (k *k0s) installFlags(job Job) argv.Flags {
	flags := k.declared(k.guessedPrivateAddress()).With("--data-dir", k.dataDir())
	switch k.Role {
	case config.ControllerWorker:
		flags = flags.With("--enable-worker", "true")
	case config.Single:
		flags = flags.With("--single", "true")
	case config.Controller, config.Worker:
	}
	if k.Role.IsController() {
		flags = flags.With("--config", k.configPath())
		if slices.ContainsFunc(job.Controllers, func(m *Machine) bool {
			return isTrue(argv.Parse(m.report.unit(k0sControllerUnit).Command()).Value(dynamicConfig))
		}) {
			flags = flags.With(dynamicConfig, "true")
		}
	}
	if job.Invitation != nil && flags.Value(tokenFile) == "" {
		flags = flags.With(tokenFile, ownTokenPath)
	}
	return slices.Concat(flags, listFlag(k0sLabels, config.Label, job.Flags), listFlag(k0sTaints, config.Taint, job.Flags))
}

func (k *k0s) Install(ctx context.Context, job Job) (time.Time, error) {
	flags := k.installFlags(job)
	execStart := ""
	if words := append([]string{k.program(), k.role()}, flags...); strings.ContainsAny(strings.Join(words, ""), "\"'\\$%\t") {
		execStart = systemd.ExecStartLine(literal(words))
	}
	verb, tokenPath, token, backup := plan.Init, "", "", ""
	if job.Invitation != nil {
		verb, tokenPath, token = plan.Join, flags.Value(tokenFile), job.Invitation.token
	} else if job.Backup != "" && k.Facts.State == plan.Empty {
		backup = backupPath
		if err := k.fetch(ctx, download{from: job.Backup}, placement{path: backup, mode: 0o600}); err != nil {
			return time.Time{}, err
		}
	}
	args := []string{string(verb), tokenPath, token, backup, execStart, strings.Join(k.changeable(), "\n")}
	install := k.step("k0s-install", k.newConfig(job), append(args, flags...)...)
	install.secrets = []string{token}
	return timed(k.do(ctx, install))
}

func (k *k0s) Invite(ctx context.Context, _ Job, asController bool) (*Invitation, error) {
	role := "worker"
	if asController {
		role = "controller"
	}
	token, err := k.do(ctx, k.step("k0s-invite", "", role, InvitationLifetime.String()))
	invitation := &Invitation{token: token}
	if err != nil {
		return invitation, err
	}
	// A k0s token is a kubeconfig, packed, that holds a bootstrap token.
	var kubeconfig []byte
	packed, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(token)))
	if err == nil {
		kubeconfig, err = io.ReadAll(packed)
	}
	if err != nil {
		return invitation, fmt.Errorf("reading the join token: %w", err)
	}
	return invitation, invitation.revokedBy(capture(kubeconfigToken, string(kubeconfig)))
}

func (k *k0s) Restart(ctx context.Context, job Job) (time.Time, error) {
	args := append([]string{yes(job.Version != "")}, k.declaredEdits()...)
	return timed(k.do(ctx, k.step("k0s-restart", k.newConfig(job), args...)))
}

// Settled has nothing to wait for: k0s starts its whole control plane before it serves.
func (k *k0s) Settled(context.Context) error { return nil }

func (k *k0s) Wipe(ctx context.Context) error {
	var flags []string
	if dir := cmp.Or(k.installed().Value("--kubelet-root-dir"), k.KubeletRootDir); dir != "" {
		flags = append(flags, "--kubelet-root-dir="+dir)
	}
	_, err := k.do(ctx, k.step("k0s-reset", "", flags...))
	return err
}
