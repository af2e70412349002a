package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

const knownInputs = "import reads kubectl get nodes -o yaml, Ansible and Kubespray inventories, eksctl's ClusterConfig, " +
	"kops get ig -o yaml, aws eks describe-nodegroup and terraform show -json"

// convertInventory says how to make Ansible read an inventory for import. %s is the file.
const convertInventory = "run: ansible-inventory -i %s --list | nodectl import -"

const vaultHeader = "$ANSIBLE_VAULT;"

// adviceFor recognises common files that import doesn't read, and says what to do with them. It returns nothing for any other file.
func adviceFor(name string, data []byte) string {
	for _, format := range []struct{ pattern, advice string }{
		{`apiVersion"?: *["']?k0sctl\.k0sproject\.io/`, "this is a k0sctl file, which nodectl reads as it is; run: nodectl plan -c %s"},
		{`apiVersion"?: *["']?nodectl/|(?ms)^spec:.*^ +hosts:\s+- `, "this is a cluster file already; run: nodectl plan -c %s"},
		{`^` + regexp.QuoteMeta(vaultHeader), "this file is encrypted with Ansible Vault; " + convertInventory},
		{`(?m)^\s*(\{%|%\{)`, "this is a template; import the file that is made from it, in place of %s"},
		{`(?m)^[ \t]*\[[A-Za-z_][\w.-]*(:vars|:children)?\]\s*([#;]|$)|^[^\s#]+[ \t]+ansible_\w+=`, "this is an Ansible inventory in INI form; " + convertInventory},
		{`(?m)^plugin: `, "this configures an Ansible inventory plugin; " + convertInventory},
		{`(?m)^(- |  )hosts: \S`, "this is an Ansible playbook; import its inventory in place of %s"},
		{`^NAME +STATUS +ROLES|^Name: .*\nRoles: `, "this is what kubectl prints for people; import the output of kubectl get nodes -o yaml in place of %s"},
	} {
		if regexp.MustCompile(format.pattern).Match(data) {
			return fmt.Sprintf(format.advice, argument(name))
		}
	}
	return ""
}

// argument returns a source's name as it is written in a command.
func argument(name string) string {
	if name == "<stdin>" {
		return "FILE"
	}
	return shellescape.Quote(name)
}

var (
	yamlWrongType = regexp.MustCompile("(?s)cannot unmarshal \\S+( `.*?`)? into [^\n]*|cannot decode \\S+ `.*")
	yamlNoAnchor  = regexp.MustCompile(`unknown anchor '.*`)
)

// readError returns an error about a source without the decoders' Go types, and without the values that they quote, which may be secrets.
func readError(name string, err error) error {
	message := err.Error()
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		message = strings.Replace(message, wrong.Error(), cmp.Or(wrong.Field, "a value")+" has the wrong type", 1)
	}
	message = strings.ReplaceAll(message, "yaml: unmarshal errors:", "")
	message = yamlWrongType.ReplaceAllString(message, "this value has the wrong type;")
	message = yamlNoAnchor.ReplaceAllString(message, "a value starts with * and is not the name of an anchor; put it in quotes")
	// What is left of the input must not reach a terminal as it is.
	words := strings.FieldsFunc(message, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) })
	return fmt.Errorf("%s: %s", name, strings.TrimSuffix(strings.Join(words, " "), ";"))
}
