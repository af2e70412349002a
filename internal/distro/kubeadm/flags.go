package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/systemd"
)

const (
	// extraArgs is the variable that kubeadm leaves to the administrator, and keeps through upgrades.
	extraArgs        = "KUBELET_EXTRA_ARGS"
	kubeadmArgs      = "KUBELET_KUBEADM_ARGS"
	kubeadmFlagsFile = "/var/lib/kubelet/kubeadm-flags.env"
)

// registered returns the labels and taints that the kubelet would register with.
// Label flags add up, and the last taint flag replaces the others and the config file's.
func (k *kubeadm) registered(service systemd.Service) map[config.Key]string {
	command := argv.Parse(service.Command())
	taints := command.Values(distro.RegisterTaints)
	if len(taints) > 0 {
		return distro.Registration(command.Values(distro.NodeLabels), taints[len(taints)-1:])
	}
	values := distro.Registration(command.Values(distro.NodeLabels), nil)
	if file := k.Report["kubelet-config"]; strings.Contains(file, "registerWithTaints") {
		configured, _ := document.Parse(file)["registerWithTaints"].([]any)
		for _, item := range configured {
			taint, _ := item.(config.Document)
			values[config.Key{Kind: config.Taint, Name: document.Text(taint, "key"), Effect: document.Text(taint, "effect")}] = document.Text(taint, "value")
		}
	}
	return values
}

// extraArgsFile returns the environment file from which the kubelet takes the administrator's flags.
func (k *kubeadm) extraArgsFile() (systemd.File, error) {
	files := slices.DeleteFunc(slices.Clone(k.kubelet.EnvFiles), func(f systemd.File) bool { return f.Path == kubeadmFlagsFile })
	if len(files) == 0 || !slices.Contains(k.kubelet.ExecStart(), "$"+extraArgs) {
		return systemd.File{}, fmt.Errorf("%s doesn't take $%s from an EnvironmentFile, as kubeadm's own unit does", distro.KubeletUnit, extraArgs)
	}
	for _, file := range slices.Backward(files) {
		if _, sets := systemd.Variable(file.Text, extraArgs); sets {
			return file, nil
		}
	}
	return files[len(files)-1], nil
}

// withExtraArgs returns the service with flags dropped from and added to the administrator's variable.
// It starts from the variable's value wherever that was set, because the file will override it.
func (k *kubeadm) withExtraArgs(dropped, added []string) (systemd.Service, error) {
	file, err := k.extraArgsFile()
	if err != nil {
		return k.kubelet.Service, err
	}
	before := systemd.SplitVariable(k.kubelet.Environment()[extraArgs])
	if after := distro.ReplaceFlags(before, dropped, added); !slices.Equal(before, after) {
		file.Text = systemd.SetVariable(file.Text, extraArgs, systemd.JoinVariable(after))
	}
	return k.kubelet.With(file), nil
}

// withRegistration returns the service with these labels and taints. It writes only what earlier flags don't already set.
func (k *kubeadm) withRegistration(want map[config.Key]string) (systemd.Service, error) {
	k = &kubeadm{k.Base, k.kubelet}
	k.kubelet.Service = k.withoutKubeadmLabels(want)
	own := distro.Registration(argv.Parse(systemd.SplitVariable(k.kubelet.Environment()[extraArgs])).Values(distro.NodeLabels), nil)
	bare, err := k.withExtraArgs([]string{distro.NodeLabels, distro.RegisterTaints}, nil)
	if err != nil {
		return bare, err
	}
	inherited, labels := k.registered(bare), maps.Clone(want)
	maps.DeleteFunc(labels, func(key config.Key, value string) bool {
		_, wasOwn := own[key]
		have, found := inherited[key]
		return found && have == value && !wasOwn
	})
	added := distro.ListFlag(distro.NodeLabels, config.Label, labels)
	if taints := distro.ListFlag(distro.RegisterTaints, config.Taint, want); !slices.Equal(taints, distro.ListFlag(distro.RegisterTaints, config.Taint, inherited)) {
		added = append(added, taints...)
	}
	service, err := k.withExtraArgs([]string{distro.NodeLabels, distro.RegisterTaints}, added)
	if err == nil && !maps.Equal(k.registered(service), want) {
		err = errors.New("a label or taint that must change is set in the unit " + distro.KubeletUnit + " itself: remove it there")
	}
	return service, err
}

// withoutKubeadmLabels removes unwanted labels from the flags that kubeadm wrote, because no later flag can unset a label.
func (k *kubeadm) withoutKubeadmLabels(want map[config.Key]string) systemd.Service {
	for _, file := range k.kubelet.EnvFiles {
		value, _ := systemd.Variable(file.Text, kubeadmArgs)
		words := systemd.SplitVariable(value)
		labels := distro.Registration(argv.Parse(words).Values(distro.NodeLabels), nil)
		before := len(labels)
		maps.DeleteFunc(labels, func(key config.Key, _ string) bool {
			_, wanted := want[key]
			return !wanted
		})
		if len(labels) < before {
			words = distro.ReplaceFlags(words, []string{distro.NodeLabels}, distro.ListFlag(distro.NodeLabels, config.Label, labels))
			file.Text = systemd.SetVariable(file.Text, kubeadmArgs, systemd.JoinVariable(words))
			return k.kubelet.With(file)
		}
	}
	return k.kubelet.Service
}

func (k *kubeadm) WriteFlags(ctx context.Context, flags map[config.Key]string, note []string) error {
	service, err := k.withRegistration(flags)
	if err != nil {
		return err
	}
	// systemd reads environment files at each start, so there is nothing to reload.
	return k.Edit(ctx, append(host.Edits(k.kubelet.Service, service), note...), false)
}
