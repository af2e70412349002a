package k0s

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/systemd"
)

const (
	k0sLabels     = "--labels"
	k0sTaints     = "--taints"
	k0sLogging    = "--logging"
	tokenFile     = "--token-file"
	dynamicConfig = "--enable-dynamic-config"
	// nestedPrefix marks the name of a kubelet flag, to tell it from k0s's own flags.
	nestedPrefix = "kubelet:"
	// ownTokenPath holds the join token. It is in memory, and the unit names it only while the host joins.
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

// nest returns the k0s flag that holds the kubelet's flags, or nothing. Each gets a value, because k0s gives a bare boolean an empty one.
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

// k0sRegistration returns the labels and taints in the flags. As in k0s, the kubelet's own flag replaces k0s's.
func k0sRegistration(flags argv.Flags) map[config.Key]string {
	labels, taints, kubelet := flags.Values(k0sLabels), flags.Values(k0sTaints), nested(flags)
	if len(kubelet.Values(distro.NodeLabels)) > 0 {
		labels = []string{kubelet.Value(distro.NodeLabels)}
	}
	if len(kubelet.Values(distro.RegisterTaints)) > 0 {
		taints = []string{kubelet.Value(distro.RegisterTaints)}
	}
	return distro.Registration(labels, taints)
}

// declared returns the flags that the file asks for, other than labels and taints.
func (k *k0s) declared(guessedAddress string) argv.Flags {
	flags := longFlags(k.InstallFlags).Without("--force", "--start")
	if k.KubeletRootDir != "" {
		flags = flags.With("--kubelet-root-dir", k.KubeletRootDir)
	}
	if k.NoTaints && k.Role == config.ControllerWorker {
		flags = flags.With("--no-taints", "true")
	}
	if spec := k.Cluster.K0s; spec != nil && spec.DynamicConfig && k.Role.IsController() {
		flags = flags.With(dynamicConfig, "true")
	}
	if k.Role == config.Controller {
		return flags
	}
	address := cmp.Or(k.WantedNodeIP(), guessedAddress)
	if distro.IsTrue(flags.Value("--enable-cloud-provider")) {
		address = "" // The provider sets the Node's addresses.
	}
	return append(flags.Without(argv.KubeletExtraArgs), nest(k.KubeletFlags(nested(flags), address))...)
}

// flagDrift names the flags that differ from the file. It ignores the kubelet's name, which is fixed in its certificate.
func (k *k0s) flagDrift(installed argv.Flags) []plan.Setting {
	declared := k.declared("")
	drift := distro.DifferingFlags(installed, declared.Without(argv.KubeletExtraArgs, k0sLogging, tokenFile))
	// k0s writes the level of every component, also of those that the file doesn't name.
	levels := distro.Items(installed.Values(k0sLogging))
	if slices.ContainsFunc(distro.Items(declared.Values(k0sLogging)), func(level string) bool { return !slices.Contains(levels, level) }) {
		drift = append(drift, k0sLogging)
	}
	dropped, droppedNested := k.droppedFlags()
	kubelet := distro.DifferingFlags(nested(installed), nested(declared).Without(distro.HostnameOverride))
	return slices.Concat(
		distro.FlagSettings("", append(drift, dropped...), installed, declared),
		distro.FlagSettings(nestedPrefix, append(kubelet, droppedNested...), nested(installed), nested(declared)))
}

// droppedFlags names k0s's flags and the kubelet's that nodectl wrote and the file no longer has.
func (k *k0s) droppedFlags() (own, kubelet []string) {
	for _, name := range k.DroppedFlags(k.changeable()) {
		if inner, isNested := strings.CutPrefix(name, nestedPrefix); isNested {
			kubelet = append(kubelet, inner)
		} else {
			own = append(own, name)
		}
	}
	return own, kubelet
}

// changeable names the declared flags that can later be removed.
func (k *k0s) changeable() []string {
	declared := k.declared("")
	names := distro.FlagNames(declared.Without(argv.KubeletExtraArgs, tokenFile, dynamicConfig, "--config", "--kubelet-root-dir"))
	for _, name := range distro.FlagNames(nested(declared).Without(distro.HostnameOverride)) {
		names = append(names, nestedPrefix+name)
	}
	return names
}

// declaredEdits returns the edits that set the file's flags and remove those that it no longer has. Other flags stay.
func (k *k0s) declaredEdits() []string {
	if len(k.flagDrift(k.installed())) == 0 {
		return nil
	}
	dropped, droppedNested := k.droppedFlags()
	words, declared := k.service.ExecStart(), literal(k.declared(""))
	kubelet := distro.ReplaceFlags(nested(argv.Parse(words)), droppedNested, nested(declared).Without(distro.HostnameOverride))
	words = distro.ReplaceFlags(words, append(dropped, argv.KubeletExtraArgs), append(declared.Without(argv.KubeletExtraArgs), nest(kubelet)...))
	return slices.Concat(host.Edits(k.service.Service, k.service.WithExecStart(words)), k.NoteFlags(k.changeable()))
}

func literal(flags []string) argv.Flags {
	escaped := make(argv.Flags, len(flags))
	for i, flag := range flags {
		escaped[i] = systemd.Literal(flag)
	}
	return escaped
}

// withRegistration puts the labels and taints in k0s's own flags, where they don't replace k0s's role label.
func (k *k0s) withRegistration(want map[config.Key]string) (systemd.Service, error) {
	words := k.service.ExecStart()
	dropped := []string{k0sLabels, k0sTaints}
	added := slices.Concat(distro.ListFlag(k0sLabels, config.Label, want), distro.ListFlag(k0sTaints, config.Taint, want))
	if kubelet := nested(argv.Parse(words)); len(kubelet.Without(distro.NodeLabels, distro.RegisterTaints)) < len(kubelet) {
		dropped, added = append(dropped, argv.KubeletExtraArgs), append(added, nest(kubelet.Without(distro.NodeLabels, distro.RegisterTaints))...)
	}
	if argv.Parse(words).Value(tokenFile) == ownTokenPath {
		dropped = append(dropped, tokenFile)
	}
	edited := distro.ReplaceFlags(words, dropped, added)
	if slices.Equal(edited, words) {
		return k.service.Service, nil
	}
	service := k.service.WithExecStart(edited)
	if !maps.Equal(k0sRegistration(argv.Parse(service.Command())), want) {
		return service, errors.New("a label or taint that must change comes from a variable in " + k.service.Name + ": remove it there")
	}
	return service, nil
}

func (k *k0s) WriteFlags(ctx context.Context, flags map[config.Key]string, note []string) error {
	service, err := k.withRegistration(flags)
	if err != nil {
		return err
	}
	return k.Edit(ctx, append(host.Edits(k.service.Service, service), note...), true)
}
