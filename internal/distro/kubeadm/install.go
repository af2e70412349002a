package kubeadm

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/host"
)

func (k *kubeadm) Install(ctx context.Context, job distro.Job) (time.Time, error) {
	before := k.kubelet.Service
	service, err := k.withExtraArgs(k.DroppedFlags(nil), k.declared())
	if err != nil {
		return time.Time{}, err
	}
	// Keep the labels and taints that are already in the host's flags.
	edited := *k
	edited.kubelet.Service = service
	flags := k.registered(service)
	maps.Copy(flags, job.Flags)
	if service, err = edited.withRegistration(flags); err != nil {
		return time.Time{}, err
	}

	vars := host.Vars{"digest": "", "discovery": "", "server": "", "local_server": "https://localhost:" + strconv.Itoa(k.apiPort())}
	if k.Role.IsController() {
		vars["digest"] = configDigest(k.Cluster.Kubeadm.Endpoint, k.Cluster.Kubeadm.Config)
	}
	if vars["ignored_check"] = ""; job.Restore || k.Report.Has("etcd-new-disk") {
		vars["ignored_check"] = k.etcdDirCheck()
	}
	var secrets []string
	kind := initConfiguration
	if token := job.Token; token != nil {
		vars["verb"], vars["config"] = distro.Join, k.joinConfig(token)
		vars["discovery"], vars["server"] = discoveryKubeconfig(token), token.Server
		secrets, kind = []string{token.Value, token.CertificateKey}, joinConfiguration
	} else {
		vars["verb"], vars["config"], vars["server"] = distro.Init, k.initConfig(""), k.endpointURL()
	}
	edits := slices.Concat(k.NoteFlags(distro.FlagNames(k.changeable())), k.installNotes(kind), host.Edits(before, service))
	return host.ParseTime(k.Change(ctx, k.command("install", vars, edits...), secrets...))
}

// endpointURL returns the URL of the file's endpoint, or nothing.
func (k *kubeadm) endpointURL() string {
	if endpoint := k.Cluster.Kubeadm.Endpoint; endpoint != "" {
		return "https://" + endpoint
	}
	return ""
}

// Prepare installs the container runtime, the programs and the kubelet's unit.
func (k *kubeadm) Prepare(ctx context.Context) (bool, error) {
	_, unitErr := k.extraArgsFile()
	if unitErr != nil && k.Declares(kubeletUnitFile) {
		return false, fmt.Errorf("correct the unit under `files`: %w", unitErr)
	}
	vars, err := k.prepareVars(ctx)
	if err != nil {
		return false, err
	}
	maps.Copy(vars, host.Vars{
		"cni_archive": cniArchive, "crictl_archive": crictlArchive, "env_file": k.defaultEnvFile(), "environment": k.EnvironmentText(),
		"needs_unit": host.Bool(unitErr != nil), "needs_runtime": host.Bool(k.managesRuntime()),
	})
	_, err = k.Change(ctx, k.command("prepare", vars))
	return true, err
}

// defaultEnvFile returns the file for the kubelet's extra flags on this kind of system.
func (k *kubeadm) defaultEnvFile() string {
	if k.isRHEL() {
		return "/etc/sysconfig/kubelet"
	}
	return "/etc/default/kubelet"
}

func (k *kubeadm) NewJoinToken(ctx context.Context, asController bool) (token *distro.JoinToken, err error) {
	token = &distro.JoinToken{Server: cmp.Or(k.endpointURL(), host.ServerOf(k.Report["kubeadm-admin"]).String()), CA: k.Report["kubeadm-ca"]}
	vars := host.Vars{"lifetime": distro.JoinTokenLifetime.String(), "config": ""}
	if asController {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // It never fails.
		token.CertificateKey, token.Secrets = hex.EncodeToString(key), []string{"kubeadm-certs"}
		vars["config"] = k.initConfig(token.CertificateKey)
	}
	if token.Value, err = k.Exec(ctx, k.command("token", vars), token.CertificateKey); err != nil {
		return token, err
	}
	return token, token.AddSecretOf(token.Value)
}
