package importer

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// variable is the value of an Ansible variable that import reads.
type variable struct {
	text string
	// keys is the content of node_labels or node_taints.
	keys values
	// leftOut names the variable, or the parts of it, that can't be imported, each with the reason.
	leftOut []string
}

type variables map[string]variable

var (
	textVariable   = regexp.MustCompile(`^(ansible_(ssh_)?(host|port|user|private_key_file)|ansible_(connection|group_priority)|kube_override_hostname)$`)
	secretVariable = regexp.MustCompile(`^ansible_((ssh_|become_|sudo_|su_)?pass(word)?|(ssh_)?private_key(_passphrase)?)$`)
	sshArguments   = regexp.MustCompile(`^ansible_ssh_(common_|extra_)?args$`)
	jinja          = regexp.MustCompile(`\{[{%#]`)
)

// readVariables reads the variables that import knows from a map. It keeps no value of any other variable.
func readVariables(doc document) (variables, error) {
	fields, err := doc.fields()
	vars := variables{}
	for name, value := range fields {
		var v variable
		switch {
		case name == "node_labels":
			v.leaveOut(name, v.readLabels(value))
		case name == "node_taints":
			v.leaveOut(name, v.readTaints(value))
		case textVariable.MatchString(name):
			text, err := ansibleText(value)
			v.text = text
			v.leaveOut(name, err)
		case secretVariable.MatchString(name):
			v.leaveOut(name, errors.New("is a secret; nodectl needs a key file or an agent, and root or passwordless sudo"))
		case sshArguments.MatchString(name):
			v.leaveOut(name, errors.New("may choose a jump host or a proxy; set bastion or options under ssh before you connect"))
		case name == "nvidia_gpu_nodes":
			v.leaveOut(name, errors.New("makes Kubespray add the label and taint nvidia.com/gpu"))
		default:
			continue
		}
		vars[name] = v
	}
	return vars, err
}

// leaveOut records why something can't be imported, if err is not nil.
func (v *variable) leaveOut(what string, err error) {
	if err != nil {
		v.leftOut = append(v.leftOut, fmt.Sprintf("%s, which %v", what, err))
	}
}

// literal returns a value unless only Ansible can work it out. It removes the wrapper that ansible-inventory puts around some text.
func literal(doc document) (document, error) {
	fields, _ := doc.fields() // A value that isn't a map has no wrapper.
	if inner, found := fields["__ansible_unsafe"]; found {
		doc = inner
	}
	switch _, encrypted := fields["__ansible_vault"]; {
	case encrypted || doc.scalar != nil && strings.HasPrefix(doc.scalar.Tag, "!vault"):
		return doc, errors.New("is encrypted with Ansible Vault")
	case doc.scalar != nil && jinja.MatchString(doc.scalar.Value):
		return doc, errors.New("is a Jinja template")
	}
	return doc, nil
}

func ansibleText(doc document) (string, error) {
	doc, err := literal(doc)
	if err != nil {
		return "", err
	}
	return doc.text("True", "False")
}

func (v *variable) readLabels(doc document) error {
	doc, err := literal(doc)
	if err != nil {
		return err
	}
	fields, err := doc.fields()
	if err != nil {
		return errors.New("is not a map with one value for each label")
	}
	v.keys = values{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if text, err := ansibleText(fields[name]); err != nil {
			v.leaveOut(fmt.Sprintf("node_labels %q", name), err)
		} else {
			v.keys[labelKey(name)] = text
		}
	}
	return nil
}

func (v *variable) readTaints(doc document) error {
	doc, err := literal(doc)
	if err != nil || doc.isNull() {
		return err
	}
	var items []document
	if !doc.isList || doc.decode(&items) != nil {
		return errors.New("is not a list")
	}
	v.keys = values{}
	for i, item := range items {
		if text, err := ansibleText(item); err != nil {
			v.leaveOut(fmt.Sprintf("item %d of node_taints", i+1), err)
		} else {
			key, value, _ := config.SplitEntry(config.Taint, text)
			v.keys[key] = value
		}
	}
	return nil
}

// connection returns a connection variable, such as "user", and its full name. The older spelling wins, as it does in Ansible.
func (vars variables) connection(setting string) (variable, string) {
	if v, found := vars["ansible_ssh_"+setting]; found {
		return v, "ansible_ssh_" + setting
	}
	return vars["ansible_"+setting], "ansible_" + setting
}
