package distro

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/systemd"
)

const (
	// extraArgs is the variable that kubeadm leaves to the administrator, and keeps through upgrades.
	extraArgs        = "KUBELET_EXTRA_ARGS"
	kubeadmArgs      = "KUBELET_KUBEADM_ARGS"
	kubeadmFlagsFile = "/var/lib/kubelet/kubeadm-flags.env"
)

// registered follows the kubelet: label flags add up, and the last taint flag replaces the others and the config file's.
func (k *kubeadm) registered(service systemd.Service) map[config.Key]string {
	command := argv.Parse(service.Command())
	taints := command.Values(registerTaints)
	if len(taints) > 0 {
		return registration(command.Values(nodeLabels), taints[len(taints)-1:])
	}
	values := registration(command.Values(nodeLabels), nil)
	if file := k.report["kubelet-config"]; strings.Contains(file, "registerWithTaints") {
		configured, _ := parseDocument(file)["registerWithTaints"].([]any)
		for _, item := range configured {
			taint, _ := item.(document)
			values[config.Key{Kind: config.Taint, Name: text(taint, "key"), Effect: text(taint, "effect")}] = text(taint, "value")
		}
	}
	return values
}

// extraArgsFile is the environment file in which the administrator's flags count.
func (k *kubeadm) extraArgsFile() (systemd.File, error) {
	files := slices.DeleteFunc(slices.Clone(k.kubelet.EnvFiles), func(f systemd.File) bool { return f.Path == kubeadmFlagsFile })
	if len(files) == 0 || !slices.Contains(k.kubelet.ExecStart(), "$"+extraArgs) {
		return systemd.File{}, fmt.Errorf("%s doesn't take $%s from an EnvironmentFile, as kubeadm's own unit does", kubeletUnit, extraArgs)
	}
	for _, file := range slices.Backward(files) {
		if _, sets := systemd.Variable(file.Text, extraArgs); sets {
			return file, nil
		}
	}
	return files[len(files)-1], nil
}

// withExtraArgs starts from the variable's value wherever it was set, since the file will override that.
func (k *kubeadm) withExtraArgs(dropped, added []string) (systemd.Service, error) {
	file, err := k.extraArgsFile()
	if err != nil {
		return k.kubelet.Service, err
	}
	before := systemd.SplitVariable(k.kubelet.Environment()[extraArgs])
	if after := replaceFlags(before, dropped, added); !slices.Equal(before, after) {
		file.Text = systemd.SetVariable(file.Text, extraArgs, systemd.JoinVariable(after))
	}
	return k.kubelet.With(file), nil
}

// withRegistration writes only what differs from the flags that come before the administrator's.
func (k *kubeadm) withRegistration(want map[config.Key]string) (systemd.Service, error) {
	k = &kubeadm{k.Machine, k.kubelet}
	k.kubelet.Service = k.withoutKubeadmLabels(want)
	own := registration(argv.Parse(systemd.SplitVariable(k.kubelet.Environment()[extraArgs])).Values(nodeLabels), nil)
	bare, err := k.withExtraArgs([]string{nodeLabels, registerTaints}, nil)
	if err != nil {
		return bare, err
	}
	inherited, labels := k.registered(bare), maps.Clone(want)
	maps.DeleteFunc(labels, func(key config.Key, value string) bool {
		_, wasOwn := own[key]
		have, found := inherited[key]
		return found && have == value && !wasOwn
	})
	added := listFlag(nodeLabels, config.Label, labels)
	if taints := listFlag(registerTaints, config.Taint, want); !slices.Equal(taints, listFlag(registerTaints, config.Taint, inherited)) {
		added = append(added, taints...)
	}
	service, err := k.withExtraArgs([]string{nodeLabels, registerTaints}, added)
	if err == nil && !maps.Equal(k.registered(service), want) {
		err = errors.New("a label or taint that must change is set in the unit " + kubeletUnit + " itself: take it out there")
	}
	return service, err
}

// withoutKubeadmLabels takes unwanted labels out of the flags that kubeadm wrote, as no later flag can unset one.
func (k *kubeadm) withoutKubeadmLabels(want map[config.Key]string) systemd.Service {
	for _, file := range k.kubelet.EnvFiles {
		value, _ := systemd.Variable(file.Text, kubeadmArgs)
		words := systemd.SplitVariable(value)
		labels := registration(argv.Parse(words).Values(nodeLabels), nil)
		before := len(labels)
		maps.DeleteFunc(labels, func(key config.Key, _ string) bool {
			_, wanted := want[key]
			return !wanted
		})
		if len(labels) < before {
			words = replaceFlags(words, []string{nodeLabels}, listFlag(nodeLabels, config.Label, labels))
			file.Text = systemd.SetVariable(file.Text, kubeadmArgs, systemd.JoinVariable(words))
			return k.kubelet.With(file)
		}
	}
	return k.kubelet.Service
}

func (k *kubeadm) WriteFlags(ctx context.Context, flags map[config.Key]string) error {
	service, err := k.withRegistration(flags)
	if err != nil {
		return err
	}
	// systemd reads environment files at each start, so there is nothing to reload.
	return k.run(ctx, "flags", append([]string{yes(false)}, edits(k.kubelet.Service, service)...)...)
}
