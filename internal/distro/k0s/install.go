package k0s

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/systemd"
)

var kubeconfigToken = regexp.MustCompile(`token: (\S+)`)

const (
	k0sReleases = "https://github.com/k0sproject/k0s/releases/download/%v/k0s-%v-%p"
	k0sChannels = "https://docs.k0sproject.io/"
)

// command returns one of this package's scripts, with the variables that they all take.
func (k *k0s) command(name string, vars host.Vars, args ...string) remote.Command {
	all := host.Vars{
		"k0s": k.program(), "role": k.role(), "data": k.dataDir(),
		"config_path": k.configPath(), "config": "", "environment": k.EnvironmentText(),
	}
	maps.Copy(all, vars)
	return remote.Command{Script: host.Script(scripts, name), Vars: all, Args: args}
}

// newConfig returns the config that a job writes, if any.
func (k *k0s) newConfig() string {
	if !k.Role.IsController() {
		return ""
	}
	if k.Facts.State == plan.Member {
		if len(k.configDrift()) == 0 {
			return ""
		}
	}
	return document.Render(k.configFor(k.SubjectNames(), k.GuessedClusterAddress()))
}

func (k *k0s) Stage(ctx context.Context, job distro.Job) error {
	source := host.Download{From: cmp.Or(k.K0sBinaryPath, k.Expand(cmp.Or(k.K0sDownloadURL, k0sReleases), job.Version)), SHA256: k.K0sSHA256, ChecksumField: "k0sSHA256"}
	var err error
	switch {
	case k.UseExistingK0s:
	case job.Version != "":
		err = k.StagePrograms(ctx, job.Version, host.Program{Download: source, Path: k.program(), VersionArgs: "version"})
	case k.Facts.State != plan.Member:
		err = k.Fetch(ctx, source, host.Staged(k.program())) // With no version named, a local program is taken as it is.
	}
	// k0s install checks a new host's flags.
	var flags []string
	if k.Facts.State == plan.Member && len(k.flagDrift(k.installed())) > 0 {
		flags = k.declared("")
	}
	k0sConfig := k.newConfig()
	if err != nil || k0sConfig == "" && flags == nil {
		return err
	}
	gates := strings.Join(k.declared("").Values("--feature-gates"), ",")
	_, err = k.Change(ctx, k.command("check", host.Vars{"config": k0sConfig, "gates": gates}, flags...))
	return err
}

func (k *k0s) installFlags(job distro.Job) argv.Flags {
	flags := k.declared(k.GuessedClusterAddress()).With("--data-dir", k.dataDir())
	switch k.Role {
	case config.ControllerWorker:
		flags = flags.With("--enable-worker", "true")
	case config.Single:
		flags = flags.With("--single", "true")
	case config.Controller, config.Worker:
	}
	if k.Role.IsController() {
		flags = flags.With("--config", k.configPath())
		if slices.ContainsFunc(k.Controllers(), hasDynamicConfig) {
			flags = flags.With(dynamicConfig, "true")
		}
	}
	if job.Token != nil && flags.Value(tokenFile) == "" {
		flags = flags.With(tokenFile, ownTokenPath)
	}
	return slices.Concat(flags, distro.ListFlag(k0sLabels, config.Label, job.Flags), distro.ListFlag(k0sTaints, config.Taint, job.Flags))
}

func (k *k0s) Install(ctx context.Context, job distro.Job) (time.Time, error) {
	flags := k.installFlags(job)
	execStart := ""
	if words := append([]string{k.program(), k.role()}, flags...); strings.ContainsAny(strings.Join(words, ""), "\"'\\$%\t") {
		execStart = systemd.ExecStartLine(literal(words))
	}
	verb, tokenPath, token := distro.Init, "", ""
	if job.Token != nil {
		verb, tokenPath, token = distro.Join, flags.Value(tokenFile), job.Token.Value
	}
	return host.ParseTime(k.Change(ctx, k.command("install", host.Vars{
		"config": k.newConfig(), "verb": verb, "token_path": tokenPath, "token": token,
		"back_up_config": host.Bool(k.overwritesConfig()), "exec_start": execStart, "written": strings.Join(k.changeable(), "\n"),
		"fields": distro.FieldList(droppableFields(k.Cluster)),
	}, flags...), token))
}

// Prepare does nothing, because k0s brings its own runtime.
func (k *k0s) Prepare(context.Context) (bool, error) { return false, nil }

func (k *k0s) NewJoinToken(ctx context.Context, asController bool) (*distro.JoinToken, error) {
	role := "worker"
	if asController {
		role = "controller"
	}
	value, err := k.Exec(ctx, k.command("token", host.Vars{"role": role, "lifetime": distro.JoinTokenLifetime.String()}))
	token := &distro.JoinToken{Value: value}
	if err != nil {
		return token, err
	}
	// A k0s token is a compressed kubeconfig that holds a bootstrap token.
	var kubeconfig []byte
	packed, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(value)))
	if err == nil {
		kubeconfig, err = io.ReadAll(packed)
	}
	if err != nil {
		return token, fmt.Errorf("reading the join token: %w", err)
	}
	return token, token.AddSecretOf(host.Capture(kubeconfigToken, string(kubeconfig)))
}

func (k *k0s) Restart(ctx context.Context, job distro.Job) (time.Time, error) {
	vars := host.Vars{"config": k.newConfig(), "upgrades": host.Bool(job.Version != "")}
	return host.ParseTime(k.Change(ctx, k.command("restart", vars, k.declaredEdits()...)))
}

func (k *k0s) Undo(ctx context.Context) (time.Time, error) {
	return host.ParseUndo(k.Change(ctx, k.command("undo", nil)))
}

// Settled asks only the API server, because k0s starts its whole control plane before it serves.
func (k *k0s) Settled(ctx context.Context) error {
	_, err := k.Link.Run(ctx, k.command("ready", nil))
	return err
}

func (k *k0s) Wipe(ctx context.Context) error {
	installed := k.installed()
	_, err := k.Change(ctx, k.command("wipe", host.Vars{
		"kubelet_dir": cmp.Or(installed.Value("--kubelet-root-dir"), k.wipedKubeletDir()),
		"cri_socket":  installed.Value("--cri-socket"),
	}))
	return err
}

// wipedKubeletDir returns the kubelet's directory if the service names none. The file counts only if there is no service.
func (k *k0s) wipedKubeletDir() string {
	if !k.service.Exists && k.KubeletRootDir != "" {
		return k.KubeletRootDir
	}
	return k.dataDir() + "/kubelet"
}
