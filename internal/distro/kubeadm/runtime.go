package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/nodectl/nodectl/internal/containerd"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	containerdUnit   = "containerd.service"
	containerdConfig = "/etc/containerd/config.toml"
	imageNotes       = "/var/lib/nodectl/images"
)

var pauseTag = regexp.MustCompile(`/pause:(\S+)`)

func isContainerd(socket string) bool { return strings.Contains(socket, "containerd") }

// containerdSocket returns the path of the socket that the file gives a host. It needs no probe.
func containerdSocket(h *host.Host) string {
	if h.Cluster.Kubeadm == nil {
		return ""
	}
	k := kubeadm{Snapshot: &host.Snapshot{Host: h, Facts: &plan.Facts{}}}
	return strings.TrimPrefix(k.criSocket(), "unix://")
}

func (k *kubeadm) Runtime() *distro.Runtime {
	if !k.managesRuntime() || k.Facts.State == plan.Member && !k.usesContainerd() {
		return nil
	}
	socket := containerdSocket(k.Host)
	runtime := &distro.Runtime{
		Base: k.Base, CRI: host.CRI{Unit: containerdUnit, Socket: socket}, Program: "containerd",
		Store: host.ImageStore{Socket: socket, Dir: imageNotes}, Configs: []string{containerdConfig}, Configure: k.configureRuntime,
	}
	if k.mayPull() {
		runtime.NeededImages = k.neededImages
	}
	return runtime
}

// usesContainerd goes by the member's own kubelet, because the file may name no runtime.
func (k *kubeadm) usesContainerd() bool {
	return k.Report.Has("containerd") && isContainerd(cmp.Or(k.socketInUse(), defaultSocket))
}

func (k *kubeadm) configureRuntime(ctx context.Context, write bool) (result distro.RuntimeConfig, err error) {
	if k.Declares(containerdConfig) {
		if len(k.Registries) > 0 {
			result.HostsDir, err = k.UserHostsDir(containerdConfig)
		}
		return result, err
	}
	docs, old := k.Cluster.Kubeadm.Config, k.RuntimeText(containerdConfig)
	wanted := containerd.Wanted{Registries: k.Registries, Repository: document.Text(ofKind(docs, clusterConfiguration), "imageRepository")}
	usersOwn := old != "" && !containerd.WasEdited(old) && !k.Report.Has("containerd-package-config")
	switch {
	case k.Facts.State != plan.Member:
		wanted.Install = &containerd.Install{SystemdCgroup: document.Text(ofKind(docs, kubeletConfiguration), "cgroupDriver") != "cgroupfs"}
		if usersOwn {
			wanted.Install.PluginDirs = k.pluginDirs()
		}
	case len(wanted.Registries) == 0 && !containerd.WasEdited(old):
		return result, nil
	}
	edited, err := containerd.Edit(old, wanted)
	if err == nil && edited.Changed && write {
		if wanted.PauseTag, err = k.pauseTag(ctx); err == nil {
			edited, err = containerd.Edit(old, wanted)
		}
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", containerdConfig, err)
	}
	file := distro.RuntimeFile{
		Dst: containerdConfig, Data: edited.Text, Perm: 0o644, KeepsMode: !edited.Private,
		Containerd: "containerd", Expected: edited.Expected, BackUp: usersOwn,
		Settings: edited.Settings,
	}
	if edited.Private {
		file.Perm = 0o600
	}
	return distro.RuntimeConfig{Files: []distro.RuntimeFile{file}, HostsDir: edited.HostsDir(), HoldsCredentials: true}, nil
}

// pauseTag asks the kubeadm that the host is about to use.
func (k *kubeadm) pauseTag(ctx context.Context) (string, error) {
	images, err := k.Exec(ctx, k.command("images", host.Vars{"version": k.Cluster.Kubeadm.Version, "config": ""}))
	if tag := host.Capture(pauseTag, images); tag != "" || err != nil {
		return tag, err
	}
	return "", errors.New("kubeadm names no pause image")
}

// bypassProxy keeps the cluster's own traffic away from any proxy.
func (k *kubeadm) bypassProxy() {
	spec := k.Cluster.Kubeadm
	if spec == nil {
		return
	}
	cluster := ofKind(spec.Config, clusterConfiguration)
	network := func(name string) string { return document.Text(cluster, "networking", name) }
	k.BypassProxy(k.kubelet, distro.Networks{
		Subnets: []string{cmp.Or(network("serviceSubnet"), defaultServiceSubnet), network("podSubnet")},
		Domain:  network("dnsDomain"), Endpoint: cmp.Or(spec.Endpoint, document.Text(cluster, "controlPlaneEndpoint")),
	})
}
