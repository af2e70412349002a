package distro

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/systemd"
)

const (
	k0sLabels     = "--labels"
	k0sTaints     = "--taints"
	k0sLogging    = "--logging"
	tokenFile     = "--token-file"
	dynamicConfig = "--enable-dynamic-config"
	// nestedPrefix tells a flag of the kubelet's from one of k0s's own.
	nestedPrefix = "kubelet:"
	// ownTokenPath is in memory, and named in the unit only while the host joins.
	ownTokenPath = "/run/nodectl/join-token"
)

// longFlags spells flags as k0s writes them into its unit.
func longFlags(flags argv.Flags) argv.Flags {
	long := map[string]string{"-c": "--config", "-d": "--debug", "-v": "--verbose", "-l": k0sLogging}
	flags = slices.Clone(flags)
	for i, flag := range flags {
		if name, _ := argv.Cut(flag); long[name] != "" {
			flags[i] = long[name] + flag[len(name):]
		}
	}
	return flags
}

// nested returns the flags that k0s hands to the kubelet.
func nested(flags argv.Flags) argv.Flags {
	return argv.Parse(strings.Fields(flags.Value(argv.KubeletExtraArgs)))
}

// nest returns the flag that holds the kubelet's, or nothing. k0s would give a bare boolean an empty value.
func nest(kubelet argv.Flags) []string {
	if len(kubelet) == 0 {
		return nil
	}
	words := make([]string, len(kubelet))
	for i, flag := range kubelet {
		name, value := argv.Cut(flag)
		words[i] = name + "=" + value
	}
	return []string{argv.KubeletExtraArgs + "=" + strings.Join(words, " ")}
}

// k0sRegistration follows k0s: the kubelet's own flag for labels or taints replaces all of k0s's.
func k0sRegistration(flags argv.Flags) map[config.Key]string {
	labels, taints, kubelet := flags.Values(k0sLabels), flags.Values(k0sTaints), nested(flags)
	if len(kubelet.Values(nodeLabels)) > 0 {
		labels = []string{kubelet.Value(nodeLabels)}
	}
	if len(kubelet.Values(registerTaints)) > 0 {
		taints = []string{kubelet.Value(registerTaints)}
	}
	return registration(labels, taints)
}

// declared is the flags that the file asks for, other than labels and taints.
func (k *k0s) declared(guessedAddress string) argv.Flags {
	flags := longFlags(k.InstallFlags).Without("--force", "--start")
	if k.KubeletRootDir != "" {
		flags = flags.With("--kubelet-root-dir", k.KubeletRootDir)
	}
	if k.NoTaints && k.Role == config.ControllerWorker {
		flags = flags.With("--no-taints", "true")
	}
	if spec := k.fleet.cluster.K0s; spec != nil && spec.DynamicConfig && k.Role.IsController() {
		flags = flags.With(dynamicConfig, "true")
	}
	if k.Role == config.Controller {
		return flags
	}
	address := cmp.Or(k.privateAddress(), guessedAddress)
	if isTrue(flags.Value("--enable-cloud-provider")) {
		address = "" // The provider sets the Node's addresses.
	}
	return append(flags.Without(argv.KubeletExtraArgs), nest(k.kubeletFlags(nested(flags), address))...)
}

// flagDrift leaves out the kubelet's name, which is in its certificate and which no restart can change.
func (k *k0s) flagDrift(installed argv.Flags) []string {
	declared := k.declared("")
	drift := differingFlags(installed, declared.Without(argv.KubeletExtraArgs, k0sLogging, tokenFile))
	// k0s writes the level of every component, also of those that the file doesn't name.
	levels := items(installed.Values(k0sLogging))
	if slices.ContainsFunc(items(declared.Values(k0sLogging)), func(level string) bool { return !slices.Contains(levels, level) }) {
		drift = append(drift, k0sLogging)
	}
	for _, name := range differingFlags(nested(installed), nested(declared).Without(hostnameOverride)) {
		drift = append(drift, nestedPrefix+name)
	}
	return append(drift, k.dropped(k.changeable())...)
}

// changeable names the declared flags that can be taken away again.
func (k *k0s) changeable() []string {
	declared := k.declared("")
	names := flagNames(declared.Without(argv.KubeletExtraArgs, tokenFile, dynamicConfig, "--config", "--kubelet-root-dir"))
	for _, name := range flagNames(nested(declared).Without(hostnameOverride)) {
		names = append(names, nestedPrefix+name)
	}
	return names
}

// declaredEdits sets the file's flags, takes away those that it has dropped, and keeps the others.
func (k *k0s) declaredEdits() []string {
	if len(k.flagDrift(k.installed())) == 0 {
		return nil
	}
	dropped, droppedNested := []string{argv.KubeletExtraArgs}, []string{}
	for _, name := range k.dropped(k.changeable()) {
		if inner, isNested := strings.CutPrefix(name, nestedPrefix); isNested {
			droppedNested = append(droppedNested, inner)
		} else {
			dropped = append(dropped, name)
		}
	}
	words, declared := k.service.ExecStart(), literal(k.declared(""))
	kubelet := replaceFlags(nested(argv.Parse(words)), droppedNested, nested(declared).Without(hostnameOverride))
	words = replaceFlags(words, dropped, append(declared.Without(argv.KubeletExtraArgs), nest(kubelet)...))
	return slices.Concat(edits(k.service.Service, k.service.WithExecStart(words)), k.noteWritten(k.changeable()))
}

func literal(flags []string) argv.Flags {
	escaped := make(argv.Flags, len(flags))
	for i, flag := range flags {
		escaped[i] = systemd.Literal(flag)
	}
	return escaped
}

// withRegistration puts the labels and taints in k0s's own flags, where they don't displace k0s's role label.
func (k *k0s) withRegistration(want map[config.Key]string) (systemd.Service, error) {
	words := k.service.ExecStart()
	dropped := []string{k0sLabels, k0sTaints}
	added := slices.Concat(listFlag(k0sLabels, config.Label, want), listFlag(k0sTaints, config.Taint, want))
	if kubelet := nested(argv.Parse(words)); len(kubelet.Without(nodeLabels, registerTaints)) < len(kubelet) {
		dropped, added = append(dropped, argv.KubeletExtraArgs), append(added, nest(kubelet.Without(nodeLabels, registerTaints))...)
	}
	if argv.Parse(words).Value(tokenFile) == ownTokenPath {
		dropped = append(dropped, tokenFile)
	}
	edited := replaceFlags(words, dropped, added)
	if slices.Equal(edited, words) {
		return k.service.Service, nil
	}
	service := k.service.WithExecStart(edited)
	if !maps.Equal(k0sRegistration(argv.Parse(service.Command())), want) {
		return service, errors.New("a label or taint that must change comes from a variable in " + k.service.name + ": take it out there")
	}
	return service, nil
}

func (k *k0s) WriteFlags(ctx context.Context, flags map[config.Key]string) error {
	service, err := k.withRegistration(flags)
	changed := edits(k.service.Service, service)
	if err != nil || len(changed) == 0 {
		return err
	}
	return k.run(ctx, "flags", append([]string{yes(true)}, changed...)...)
}
