// Package importer writes cluster files: from live Nodes, from other tools'
// descriptions of hosts and node groups, and as a starter file. It does no I/O.
package importer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
)

// Result is a cluster file, and the warnings that go with it.
type Result struct {
	YAML     []byte
	Warnings []string
	// Inventory is the name and directory of an Ansible inventory that may have group_vars and host_vars next to it.
	Inventory *config.Source
}

// values is the labels, taints and annotations of a Node or a group.
type values = map[config.Key]string

// text is a value that loader.Load reads back unchanged.
type text string

var plainText = regexp.MustCompile(`^[A-Za-z]([\w./=:-]*[\w=])?$`)

// MarshalYAML writes simple text without quotes. Other text gets double quotes, the only style that can hold any character.
func (t text) MarshalYAML() (any, error) {
	if plainText.MatchString(string(t)) {
		return string(t), nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: strings.ReplaceAll(string(t), "$", "$$")}, nil
}

type section struct {
	Install []text `yaml:"install,omitempty"`
	Apply   []text `yaml:"apply,omitempty"`
}

type sections struct {
	Labels      section `yaml:"labels,omitempty"`
	Taints      section `yaml:"taints,omitempty"`
	Annotations section `yaml:"annotations,omitempty"`
}

func (s *sections) of(kind config.Kind) *section {
	return map[config.Kind]*section{config.Label: &s.Labels, config.Taint: &s.Taints, config.Annotation: &s.Annotations}[kind]
}

type group struct {
	Name       text     `yaml:"name"`
	Selector   text     `yaml:"selector,omitempty"`
	Nodes      []text   `yaml:"nodes,omitempty"`
	AllowEmpty bool     `yaml:"allowEmpty,omitempty"`
	NoLabel    bool     `yaml:"noLabel,omitempty"`
	Keys       sections `yaml:",inline"`
}

type host struct {
	Hostname  text         `yaml:"hostname,omitempty"`
	Role      config.Role  `yaml:"role,omitempty"`
	Groups    []text       `yaml:"groups,omitempty,flow"`
	SSH       *sshSettings `yaml:"ssh,omitempty"`
	OpenSSH   *sshSettings `yaml:"openSSH,omitempty"`
	Localhost bool         `yaml:"localhost,omitempty"`
	Setup     setup        `yaml:",inline"`
	Keys      sections     `yaml:",inline"`

	comment string
}

// MarshalYAML writes a host below its comment.
func (h host) MarshalYAML() (any, error) {
	type fields host
	if h.comment == "" {
		return fields(h), nil
	}
	var n yaml.Node
	err := n.Encode(fields(h))
	n.HeadComment = h.comment
	return &n, err
}

type sshSettings struct {
	Address text            `yaml:"address"`
	User    text            `yaml:"user,omitempty"`
	Port    int             `yaml:"port,omitempty"`
	KeyPath text            `yaml:"keyPath,omitempty"`
	Options map[string]text `yaml:"options,omitempty"`
	Bastion *sshSettings    `yaml:"bastion,omitempty"`
}

// file is the cluster file that is being built.
type file struct {
	Groups []group `yaml:"groups,omitempty"`
	Hosts  []host  `yaml:"hosts,omitempty"`

	groupNames map[string]bool
	warnings   []string
}

func (f *file) warnf(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

// sections sorts values into their sections, and leaves out with a warning those that a file can't or shouldn't apply.
func (f *file) sections(owner string, all values) sections {
	var s sections
	for _, key := range slices.SortedFunc(maps.Keys(all), config.Key.Compare) {
		switch err := config.CheckEntry(key, all[key]); {
		case err != nil:
			f.warnf("%q: left out a %s: %v", owner, key.Kind, err)
		case startUpTaint(key):
			f.warnf("%q: left out the start-up taint %s, because apply would put it back on running Nodes", owner, key)
		case !utf8.ValidString(all[key]):
			f.warnf("%q: left out %s %s, whose value isn't text", owner, key.Kind, key)
		default:
			s.of(key.Kind).Apply = append(s.of(key.Kind).Apply, text(key.With(all[key])))
		}
	}
	return s
}

var startUpName = regexp.MustCompile(`(?i)(not-?ready|uninitiali[sz]ed|unregistered)$|start-?up-taint|^ignore-taint\.|^readiness\.k8s\.io/`)

// startUpTaint reports whether a key is a taint that a new Node has only until an agent removes it, such as node.cilium.io/agent-not-ready.
func startUpTaint(key config.Key) bool {
	return key.Kind == config.Taint && startUpName.MatchString(key.Name)
}

var notInName = regexp.MustCompile(`[^\w.-]+`)

// groupName makes a valid name that no other group has.
func (f *file) groupName(wanted string) text {
	const longest = 63
	fit := func(suffix string) string {
		name := notInName.ReplaceAllString(wanted, "-")
		if name = strings.Trim(name[:min(len(name), longest-len(suffix))], "-_."); name == "" {
			name = "group"
		}
		return name + suffix
	}
	name := fit("")
	for i := 2; f.groupNames[name]; i++ {
		name = fit("-" + strconv.Itoa(i))
	}
	if f.groupNames == nil {
		f.groupNames = map[string]bool{}
	}
	f.groupNames[name] = true
	return text(name)
}

const ownComment = `# --prune removes only the keys that this file owns. To make it own those that
# the Nodes have already, give it a metadata.name and run: nodectl apply --own
`

func (f *file) result() Result {
	header := config.SchemaComment + "\n" + ownComment + "apiVersion: " + config.APIVersion + "\nkind: Cluster\n"
	return Result{YAML: []byte(header + encode(map[string]*file{"spec": f})), Warnings: f.warnings}
}

func encode(value any) string {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		panic(err) // a tree of valid text always encodes, and a buffer takes every write
	}
	return out.String()
}
