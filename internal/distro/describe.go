package distro

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/host"
)

// Describer is the part of a [Distribution] that describes a running cluster as a file.
type Describer interface {
	// Choose makes a cluster a file for the distribution, at that version and with no settings.
	Choose(cluster *config.Cluster, version string)
	// ControllerNames returns the names of the running controllers, for a cluster in which neither Nodes nor etcd list them.
	ControllerNames(ctx context.Context, api Objects, controller *host.Snapshot) ([]string, error)
	// Describe fills in the distribution's part of a description, so that it matches the cluster. It changes nothing.
	Describe(ctx context.Context, api Objects, d *Description) error
}

// Description is a description of a running cluster while it is made.
type Description struct {
	*config.Description
	*Speller
	// Members are the hosts that answered. The first is a controller.
	Members []Member
	// Version is the newest that any host runs, and MixedVersions says that some run another.
	Version       string
	MixedVersions bool
}

// Member is a host that answered, with its entry in the description.
type Member struct {
	*host.Snapshot
	Entry *config.HostDescription
}

// Notef adds a note about the cluster.
func (d *Description) Notef(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// Notef adds a note about the host.
func (m Member) Notef(format string, args ...any) {
	m.Entry.Notes = append(m.Entry.Notes, fmt.Sprintf(format, args...))
}

// Controllers returns the members that have a control plane.
func (d *Description) Controllers() (controllers []*host.Snapshot) {
	for _, m := range d.Members {
		if m.Facts.Controller {
			controllers = append(controllers, m.Snapshot)
		}
	}
	return controllers
}

// Wrote reports whether nodectl gave the host this flag. A file must name such a flag, or it is removed.
func (m Member) Wrote(flag string) bool {
	return slices.Contains(strings.Fields(m.Report["written"]), flag)
}

// Flags spells flags for installFlags, and leaves out the secrets that it can. prefix is what the host's note has before their names.
func (d *Description) Flags(m Member, prefix string, flags argv.Flags) (spelt []string) {
	for _, flag := range flags {
		name, value := argv.Cut(flag)
		switch secret := d.HoldsSecret(name, value); {
		case !strings.HasPrefix(flag, "-"):
		case secret && !m.Wrote(prefix+name):
			m.Notef("left out the flag %s, which may hold a secret", name)
		case name == flag:
			spelt = append(spelt, flag)
		default:
			spelt = append(spelt, name+"="+ShellWord(d.spell(name, value, secret)))
		}
	}
	return spelt
}

// KubeletFlags is [Description.Flags] for a kubelet's. It moves to other fields of the entry the flags that they stand for.
func (d *Description) KubeletFlags(m Member, prefix string, flags argv.Flags) []string {
	if addresses := flags.Values(NodeIP); len(addresses) == 1 && slices.Contains(m.Facts.Addresses, addresses[0]) {
		m.Entry.PrivateAddress, flags = addresses[0], flags.Without(NodeIP)
	}
	return d.Flags(m, prefix, flags.Without(NodeLabels, RegisterTaints, HostnameOverride))
}

// Environment gives an entry the variables that nodectl wrote, and those of the others that are not secret.
func (d *Description) Environment(m Member, service host.Unit, others map[string]string) {
	own, all := OwnEnvironment(service), map[string]string{}
	maps.Copy(all, others)
	maps.Copy(all, own)
	m.Entry.Environment = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		secret := d.redactor.IsSecretVariable(name, all[name])
		if _, written := own[name]; secret && !written {
			m.Notef("left out the environment variable %s, which may hold a secret", name)
			continue
		}
		m.Entry.Environment[name] = d.spell("environment."+name, all[name], secret)
	}
}
