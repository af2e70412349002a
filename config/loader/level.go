package loader

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
)

// level holds the settings that the defaults, a group or a host can give.
// Applying their entries to one level, in that order, gives a host's settings.
type level struct {
	// host.Pos and host.Rules come from the entry that was applied last. The rest is inherited.
	host config.Host
	transports
	enableWorker, single bool

	// These are not inherited either.
	fieldFlags []placed[string]
	memberOf   []placed[string]
	group      config.Group
}

// apply sets the fields of one entry over the settings that the level has already.
func (l *level) apply(d *decoder, entry placed[patch[level]]) *level {
	l.host.Pos, l.host.Rules, l.fieldFlags = entry.pos, nil, nil
	entry.value.apply(l)
	d.countCopies(entry.pos, len(l.fieldFlags))
	for _, flag := range l.fieldFlags {
		d.moveToField(l, entry.value, flag)
	}
	d.checkContradictions(entry.pos, l.host.Rules)
	return l
}

func (l *level) addRules(_ *decoder, parts config.OwnRules) {
	for _, part := range parts {
		if !part.Empty() {
			l.host.Rules = append(l.host.Rules, part)
		}
	}
}

func (l *level) addEnvironment(d *decoder, variables map[string]string) {
	l.host.Environment = d.overrideMap(l.host.Pos, l.host.Environment, variables)
}

func (l *level) addFiles(d *decoder, files []config.File) {
	l.host.Files = d.overrideList(l.host.Pos, l.host.Files, files, func(f config.File) string { return f.Dst })
}

func (l *level) addFlags(d *decoder, flags installFlags) {
	l.addRules(d, config.OwnRules{{Install: flags.entries}})
	l.addEnvironment(d, flags.environment)
	l.fieldFlags = flags.fields
	l.host.InstallFlags = d.overrideList(l.host.Pos, l.host.InstallFlags, flags.rest, func(flag string) string {
		name, _ := argv.Cut(flag)
		return name
	})
}

// levelShapes returns the shapes of defaults, a group and a host.
func levelShapes(defs definitions) (defaults, group, host shape[patch[level]]) {
	common := slices.Concat(nodeFields(defs), transportFields(defs), provisionFields(defs), runtimeFields(defs), k0sFields())
	hostOnly := []field[level]{
		set("hostname", "The Node's name, where it isn't the host's own. A host with no transport needs it.",
			checked(checkNodeName), func(l *level) *string { return &l.host.Hostname }),
		set("groups", "The groups that the host is in.", list(place(line())), func(l *level) *[]placed[string] { return &l.memberOf }),
	}
	var notInherited []field[level]
	for _, f := range hostOnly {
		notInherited = append(notInherited, refused[level](f.name, "this can't be inherited; set it on each host"))
	}
	for _, name := range []string{"address", "user", "port", "keyPath"} {
		common = append(common, refused[level](name, "move it under ssh or openSSH"))
	}
	return object("defaults", slices.Concat(common, notInherited)...),
		object("a group", slices.Concat(groupFields(), common, notInherited)...),
		object("a host", slices.Concat(hostOnly, common, []field[level]{
			refused[level]("name", "a host is named by hostname"),
			refused[level]("host", "write ssh: {address: ...} for the machine's address, or hostname for its Node's name"),
		})...)
}

// nodeFields returns the settings that are valid with or without a distribution.
func nodeFields(defs definitions) []field[level] {
	return []field[level]{
		set("role", "What the host does in the cluster.", oneOf("role", config.Controller, config.ControllerWorker, config.Worker, config.Single), func(l *level) *config.Role { return &l.host.Role }),
		with("labels", "Node labels as key=value, under install, apply and delete. A plain list or map means apply.", sectionsShape(defs, config.Label), (*level).addRules),
		with("taints", "Node taints as key[=value]:Effect, under install, apply and delete. A plain list or map means apply.", sectionsShape(defs, config.Taint), (*level).addRules),
		with("annotations", "Node annotations as key=value, under apply and delete. A plain list or map means apply.", sectionsShape(defs, config.Annotation), (*level).addRules),
		with("installFlags", "Flags for k0s install, or under kubeadm for the kubelet. Labels and taints among them count as install.",
			flagsShape(), (*level).addFlags),
		set("maintenance", "Drain the host's Node and keep it cordoned. The host may be off meanwhile.", boolean(), func(l *level) *bool { return &l.host.Maintenance }),
		set("reset", "Take the host out of the cluster and wipe Kubernetes from it.", boolean(), func(l *level) *bool { return &l.host.Reset }),
	}
}

func provisionFields(defs definitions) []field[level] {
	system := checked(func(_ *decoder, text string) (string, error) {
		if strings.EqualFold(text, "windows") {
			return "", errors.New("os: windows is not supported; to label a Windows Node, give it a hostname and no transport")
		}
		return text, nil
	})
	return needing(someDistro,
		set("noTaints", "Let ordinary pods run on a controller+worker.", boolean(), func(l *level) *bool { return &l.host.NoTaints }),
		with("privateAddress", "The address that the cluster reaches the host at, or a list of an IPv4 and an IPv6 address.", addressPair(),
			func(l *level, _ *decoder, pair [2]string) {
				l.host.PrivateAddress, l.host.SecondPrivateAddress = pair[0], pair[1]
			}),
		set("privateInterface", "The network interface to take the private address from.",
			like(`^\w[\w.:@-]*$`, "a network interface's name, such as eth1"), func(l *level) *string { return &l.host.PrivateInterface }),
		set("os", "An os-release ID, such as debian, to use in place of the host's own.", system, func(l *level) *string { return &l.host.OS }),
		set("uploadBinary", "Download programs here and upload them, for hosts without internet access.", boolean(), func(l *level) *bool { return &l.host.UploadBinary }),
		with("environment", "Environment variables for the host's Kubernetes service.", settings(checkEnvironment), (*level).addEnvironment),
		with("files", "Files to keep on the host.", filesShape(defs), (*level).addFiles),
		nested("hooks", "Commands to run on the host, as the login user.", hooksShape(defs), func(l *level) *config.Hooks { return &l.host.Hooks }),
	)
}

func k0sFields() []field[level] {
	hostPath := checked(checkHostPath)
	return needing(k0sDistro,
		set("useExistingK0s", "Use the k0s that is on the host, and never replace it.", boolean(), func(l *level) *bool { return &l.host.UseExistingK0s }),
		set("k0sBinaryPath", "A local k0s binary to upload.", localPath(), func(l *level) *string { return &l.host.K0sBinaryPath }),
		set("k0sInstallPath", "Where k0s goes on the host.", hostPath, func(l *level) *string { return &l.host.K0sInstallPath }),
		set("k0sDownloadURL", "Where to download k0s. %v is the version and %p the architecture.", checked(checkURL), func(l *level) *string { return &l.host.K0sDownloadURL }),
		set("k0sSHA256", "The digest that the k0s binary must have.", sha256Digest(), func(l *level) *string { return &l.host.K0sSHA256 }),
		set("dataDir", "k0s's data directory.", hostPath, func(l *level) *string { return &l.host.DataDir }),
		set("kubeletRootDir", "The kubelet's root directory under k0s.", hostPath, func(l *level) *string { return &l.host.KubeletRootDir }),
	)
}

func needing(needs distro, fields ...field[level]) []field[level] {
	for i := range fields {
		fields[i].needs = needs
	}
	return fields
}

var environmentName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func checkEnvironment(s setting) (setting, error) {
	return s, checkSetting(s, environmentName, "an environment variable's name; write NAME: value, with letters, digits and _ in the name")
}
