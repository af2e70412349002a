package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/nodectl/nodectl/config"
)

const adoptedHeader = `%s
# This file describes a running cluster. --prune removes only the keys that it
# owns. To make it own those that it names, run this once: nodectl apply --own
%sapiVersion: %s
kind: Cluster
metadata:
  name: %s
`

// OneController writes a file with only a controller. It and its bastion, if any, are of the form [user@]host[:port].
func OneController(target, bastion, keyPath string) ([]byte, error) {
	ssh, err := parseTarget(target)
	if ssh.KeyPath = keyPath; bastion != "" && err == nil {
		var hop config.SSH
		hop, err = parseTarget(bastion)
		hop.KeyPath, ssh.Bastion = keyPath, &hop
	}
	if err != nil {
		return nil, err
	}
	f := file{Hosts: []host{{Role: config.Controller, SSH: sshOf(&ssh)}}}
	return f.result().YAML, nil
}

// FromDescription writes the whole file for a running cluster. Its notes become comments.
func FromDescription(d *config.Description) Result {
	var f file
	described := slices.SortedStableFunc(slices.Values(d.Hosts), controllersFirst)
	nodes := make([]Node, len(described))
	for i, h := range described {
		nodes[i] = Node{Name: h.Name, Values: h.Values}
		f.Hosts = append(f.Hosts, hostOf(h))
	}
	f.warnOfStartUpTaints(nodes)
	f.foldKeys(described, nodes)

	notes := slices.Clone(d.Notes)
	for _, v := range d.Variables {
		notes = append(notes, fmt.Sprintf("set the variable %s to the cluster's value of %s", v.Name, v.Source))
	}
	out := fmt.Sprintf(adoptedHeader, config.SchemaComment, comments(notes, "", "#\n"), config.APIVersion, strings.TrimSpace(encode(text(unusedName(d)))))
	out += encode(map[string]distribution{"spec": distributionOf(d)})
	if d.OmittedConfig != nil {
		for line := range strings.Lines(encode(map[string]settings{"config": {d.OmittedConfig}})) {
			out += "    # " + line
		}
	}
	return Result{YAML: []byte(out + strings.TrimPrefix(encode(map[string]*file{"spec": &f}), "spec:\n")), Warnings: append(notes, f.warnings...)}
}

func controllersFirst(a, b *config.HostDescription) int {
	rank := map[bool]int{false: 1}
	return cmp.Or(rank[a.Role.IsController()]-rank[b.Role.IsController()], cmp.Compare(a.Name, b.Name))
}

// unusedName returns a metadata.name under which no Node has a record. With another file's name, --prune would remove what only that file names.
func unusedName(d *config.Description) string {
	first := cmp.Or(d.Name, "adopted")
	for name, n := first, 2; ; name, n = first+"-"+strconv.Itoa(n), n+1 {
		record := config.Key{Kind: config.Annotation, Name: config.RecordPrefix + name}
		if !slices.ContainsFunc(d.Hosts, func(h *config.HostDescription) bool { return h.Values[record] != "" }) {
			return name
		}
	}
}

// foldKeys writes the keys that several hosts share on groups, which those hosts list, and the other keys on their host.
// A group gives its label only if the Nodes have that already.
func (f *file) foldKeys(described []*config.HostDescription, nodes []Node) {
	holders := holdersOf(nodes, isGroupLabel)
	for i, h := range described {
		for key, value := range h.Install {
			if err := cmp.Or(config.CheckKey(key, config.InstallVerb), config.CheckValue(key, value)); err != nil {
				f.warnf("%q: left out an install %s: %v", h.Name, key.Kind, err)
				continue
			}
			e := entry{key: key, value: value, install: true}
			holders[e] = append(holders[e], i)
		}
	}
	cohorts := findCohorts(holders)
	for _, c := range cohorts {
		for _, mark := range c.marks {
			f.groupName(strings.TrimPrefix(mark.key.Name, config.GroupLabelPrefix)) // No other group may get that name.
		}
	}
	for _, c := range cohorts {
		keys := f.sections(nodes[c.members[0]].Name, c.own)
		for _, key := range slices.SortedFunc(maps.Keys(c.install), config.Key.Compare) {
			keys.of(key.Kind).Install = append(keys.of(key.Kind).Install, text(key.With(c.install[key])))
		}
		var groups []group
		for _, mark := range c.marks {
			groups = append(groups, group{Name: text(strings.TrimPrefix(mark.key.Name, config.GroupLabelPrefix))})
		}
		switch {
		case len(groups) > 0:
		case len(c.members) == 1:
			f.Hosts[c.members[0]].Keys = keys
			continue
		default:
			groups = []group{{Name: f.groupName(c.name(len(nodes))), NoLabel: true}}
		}
		groups[0].Keys = keys
		f.Groups = append(f.Groups, groups...)
		for _, g := range groups {
			for _, i := range c.members {
				f.Hosts[i].Groups = append(f.Hosts[i].Groups, g.Name)
			}
		}
	}
}

func isGroupLabel(key config.Key) bool {
	return key.Kind == config.Label && strings.HasPrefix(key.Name, config.GroupLabelPrefix)
}

func hostOf(h *config.HostDescription) host {
	out := host{Hostname: text(h.Hostname), Role: h.Role, SSH: sshOf(h.SSH), comment: strings.TrimSpace(comments(h.Notes, "    ", ""))}
	if o := h.OpenSSH; o != nil {
		out.OpenSSH = sshOf(&config.SSH{Address: o.Address, User: o.User, Port: o.Port, KeyPath: o.KeyPath, Options: o.Options})
	}
	out.Setup = setup{
		NoTaints: h.NoTaints, PrivateAddress: text(h.PrivateAddress), InstallFlags: h.InstallFlags, Environment: h.Environment,
		K0sInstallPath: text(h.K0sInstallPath), DataDir: text(h.DataDir), KubeletRootDir: text(h.KubeletRootDir),
	}
	return out
}

// setup is the fields of a host that only provisioning needs. Its strings are spelt for the file already.
type setup struct {
	NoTaints       bool              `yaml:"noTaints,omitempty"`
	PrivateAddress text              `yaml:"privateAddress,omitempty"`
	K0sInstallPath text              `yaml:"k0sInstallPath,omitempty"`
	DataDir        text              `yaml:"dataDir,omitempty"`
	KubeletRootDir text              `yaml:"kubeletRootDir,omitempty"`
	InstallFlags   []string          `yaml:"installFlags,omitempty"`
	Environment    map[string]string `yaml:"environment,omitempty"`
}

func sshOf(ssh *config.SSH) *sshSettings {
	if ssh == nil {
		return nil
	}
	out := &sshSettings{Address: text(ssh.Address), User: text(ssh.User), Port: ssh.Port, KeyPath: text(ssh.KeyPath), Bastion: sshOf(ssh.Bastion), Options: map[string]text{}}
	for name, value := range ssh.Options {
		out.Options[name] = text(value)
	}
	return out
}

type distribution struct {
	Kubeadm *kubeadmSettings `yaml:"kubeadm,omitempty"`
	K0s     *k0sSettings     `yaml:"k0s,omitempty"`
}

type kubeadmSettings struct {
	Version       string     `yaml:"version"`
	Endpoint      text       `yaml:"endpoint,omitempty"`
	VirtualIP     text       `yaml:"virtualIP,omitempty"`
	LocalBalancer *bool      `yaml:"localBalancer,omitempty"`
	Config        []settings `yaml:"config,omitempty"`
}

type k0sSettings struct {
	Version       string    `yaml:"version,omitempty"`
	DynamicConfig bool      `yaml:"dynamicConfig"`
	Config        *settings `yaml:"config,omitempty"`
}

func distributionOf(d *config.Description) (out distribution) {
	if k := d.Kubeadm; k != nil {
		out.Kubeadm = &kubeadmSettings{Version: k.Version, Endpoint: text(k.Endpoint), VirtualIP: text(k.VirtualIP), LocalBalancer: k.LocalBalancer}
		for _, doc := range k.Config {
			out.Kubeadm.Config = append(out.Kubeadm.Config, settings{doc})
		}
	}
	if k := d.K0s; k != nil {
		if out.K0s = (&k0sSettings{Version: k.Version, DynamicConfig: k.DynamicConfig}); len(k.Config) > 0 {
			out.K0s.Config = &settings{k.Config}
		}
	}
	return out
}

// settings is a document of another program.
type settings struct{ config.Document }

// MarshalYAML writes numbers as Kubernetes does, and the kind first.
func (d settings) MarshalYAML() (any, error) {
	var root yaml.Node
	data, err := kubeyaml.Marshal(d.Document)
	if err == nil {
		err = yaml.Unmarshal(data, &root)
	}
	if err != nil {
		return nil, err
	}
	fields := root.Content[0]
	for i := 0; i < len(fields.Content); i += 2 {
		if fields.Content[i].Value == "kind" {
			fields.Content = slices.Concat(fields.Content[i:i+2], fields.Content[:i], fields.Content[i+2:])
		}
	}
	quoteVariables(fields)
	return fields, nil
}

// quoteVariables keeps each variable a string, whatever it is set to.
func quoteVariables(n *yaml.Node) {
	if strings.HasPrefix(n.Value, "${") {
		n.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		quoteVariables(child)
	}
}

// comments writes notes as comment lines that fit 80 columns at that indent. Each note starts with lead.
func comments(notes []string, indent, lead string) string {
	var out strings.Builder
	for _, note := range notes {
		line := "#"
		out.WriteString(lead)
		for i, word := range strings.FieldsFunc(strings.ToValidUTF8(note, "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
			if i > 0 && len(indent+line+word) >= 80 {
				out.WriteString(line + "\n")
				line = "#"
			}
			line += " " + word
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}
