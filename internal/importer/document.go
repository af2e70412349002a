package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"

	"gopkg.in/yaml.v3"
)

// document is a JSON or YAML value whose type isn't known yet. It is the zero value for null.
type document struct {
	// decode is set for a map or a list, and scalar for any other value.
	decode func(into any) error
	scalar *yaml.Node
	isList bool
}

// UnmarshalJSON keeps the value for later.
func (d *document) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case 'n':
		*d = document{}
	case '{', '[':
		data = bytes.Clone(data)
		*d = document{decode: func(into any) error { return json.Unmarshal(data, into) }, isList: data[0] == '['}
	case '"':
		*d = document{scalar: &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle}}
		return json.Unmarshal(data, &d.scalar.Value)
	default:
		*d = document{scalar: &yaml.Node{Kind: yaml.ScalarNode, Value: string(data)}}
	}
	return nil
}

// UnmarshalYAML keeps the value for later.
func (d *document) UnmarshalYAML(n *yaml.Node) error {
	*d = document{decode: n.Decode, isList: n.Kind == yaml.SequenceNode}
	if n.Kind == yaml.ScalarNode {
		*d = document{scalar: n}
	}
	return nil
}

func (d document) isNull() bool { return d.decode == nil && d.scalar == nil }

func (d document) isMap() bool { return d.decode != nil && !d.isList }

// fields returns the entries of a map. Null counts as an empty map.
func (d document) fields() (fields map[string]document, err error) {
	switch {
	case d.isMap():
		err = d.decode(&fields)
	case !d.isNull():
		err = errors.New("expected a map")
	}
	return fields, err
}

// These match what YAML 1.1, which eksctl and Ansible read, may take for a boolean or a number if it has no quotes.
// A plain number is printed as it was written.
var (
	yamlTrue    = regexp.MustCompile(`^(true|True|TRUE|yes|Yes|YES|on|On|ON)$`)
	yamlFalse   = regexp.MustCompile(`^(false|False|FALSE|no|No|NO|off|Off|OFF)$`)
	yamlOther   = regexp.MustCompile(`^(\d[\d_]*(\.[\d_]*)?([eE][-+]?\d+)?|0x[\da-fA-F_]+|0b[01_]+|[yYnN])$`)
	plainNumber = regexp.MustCompile(`^(0|[1-9]\d{0,17}|(0|[1-9]\d{0,2})\.\d{0,2}[1-9])$`)
)

// text returns a single value as the tool that owns the file prints it, with that tool's words for true and false.
// Its error continues a sentence, and never quotes the value.
func (d document) text(yes, no string) (string, error) {
	switch {
	case d.isNull():
		return "", errors.New("has no value")
	case d.scalar == nil:
		return "", errors.New("is not a single value")
	}
	switch value := d.scalar.Value; {
	case d.scalar.Style != 0:
		return value, nil
	case yamlTrue.MatchString(value):
		return yes, nil
	case yamlFalse.MatchString(value):
		return no, nil
	case yamlOther.MatchString(value) && !plainNumber.MatchString(value):
		return "", errors.New("YAML may read as another value than is written; put it in quotes")
	default:
		return value, nil
	}
}
