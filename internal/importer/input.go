package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

// FromFiles converts kops InstanceGroups, the output of aws eks describe-nodegroup
// or that of terraform show -json. It knows them by their content.
func FromFiles(sources ...config.Source) (Result, error) {
	if err := yamlfile.CheckSize(sources, maxJSONSyntax); err != nil {
		return Result{}, err
	}
	in := input{trees: yamlfile.NewTreeChecker()}
	for _, source := range sources {
		if err := in.read(source); err != nil {
			// Decoders quote the input, which must not reach a terminal as it is.
			words := strings.FieldsFunc(err.Error(), func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) })
			return Result{}, fmt.Errorf("%s: %s", source.Name, strings.Join(words, " "))
		}
	}
	in.addKopsGroups()
	if err := in.addPools(in.pools); err != nil {
		return Result{}, err
	}
	if len(in.Groups) == 0 {
		const none = "found no node group; import reads the output of kops get ig -o yaml, aws eks describe-nodegroup and terraform show -json"
		return Result{}, errors.New(strings.Join(slices.Insert(slices.Compact(in.warnings), 0, none), "\n"))
	}
	return in.result(), nil
}

// input gathers what the documents say.
type input struct {
	file
	trees *yamlfile.TreeChecker
	pools []pool
	// A kops group can't be worked out until its Cluster, which may come later, is known.
	kopsGroups, kopsClusters []kopsObject
}

// document is a JSON or YAML value whose type isn't known yet.
type document struct {
	decode func(into any) error
	isList bool
}

// UnmarshalJSON keeps the value for later.
func (d *document) UnmarshalJSON(data []byte) error {
	data = bytes.Clone(data)
	*d = document{func(into any) error { return json.Unmarshal(data, into) }, data[0] == '['}
	if string(data) == "null" {
		d.decode = nil
	}
	return nil
}

// UnmarshalYAML keeps the value for later.
func (d *document) UnmarshalYAML(n *yaml.Node) error {
	*d = document{n.Decode, n.Kind == yaml.SequenceNode}
	if n.Kind == yaml.ScalarNode {
		d.decode = nil
	}
	return nil
}

// maxKeys bounds a YAML map, since yaml.v3 compares each of its keys with every other.
const maxKeys = 10_000

func checkWidth(n *yaml.Node) error {
	if n.Kind == yaml.MappingNode && len(n.Content) > 2*maxKeys {
		return fmt.Errorf("line %d: this map has more than %d keys", n.Line, maxKeys)
	}
	for _, inner := range n.Content {
		if err := checkWidth(inner); err != nil {
			return err
		}
	}
	return nil
}

// maxJSONSyntax is higher than the limit for YAML, because JSON is decoded without building a tree.
const maxJSONSyntax = 3 * yamlfile.MaxSyntax

// yamlDocuments returns a function that decodes the next document of a source, if that is within the limits.
func (in *input) yamlDocuments(source config.Source) func(into any) error {
	stream := yaml.NewDecoder(bytes.NewReader(source.Data))
	return func(into any) error {
		var n yaml.Node
		if err := stream.Decode(&n); err != nil {
			return err
		}
		if err := in.trees.CheckNesting(source.Name, &n); err != nil {
			return err
		}
		if err := errors.Join(in.trees.CheckAliases(source.Name, &n), checkWidth(&n)); err != nil {
			return err
		}
		return n.Decode(into)
	}
}

func (in *input) read(source config.Source) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), source.Data)
	if err != nil {
		return fmt.Errorf("read the input as text: %w", err)
	}
	format, next := "YAML", in.yamlDocuments(source)
	if start := bytes.TrimSpace(data); bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")) {
		format, next = "JSON", json.NewDecoder(bytes.NewReader(data)).Decode
	} else if err := yamlfile.CheckSize([]config.Source{source}, yamlfile.MaxSyntax); err != nil {
		return err
	}
	for number := 1; ; number++ {
		var doc document
		err := next(&doc)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n"))+1, err)
		}
		if err == nil {
			err = in.add(doc, false)
		} else {
			err = fmt.Errorf("%w; import the tool's output as it printed it", err)
		}
		if err != nil {
			return fmt.Errorf("%s document %d: %w", format, number, err)
		}
	}
}

func (in *input) add(doc document, inList bool) error {
	var outline struct {
		Kind          string     `json:"kind" yaml:"kind"`
		Items         []document `json:"items" yaml:"items"`
		Nodegroup     *document  `json:"nodegroup" yaml:"nodegroup"`
		NodegroupName string     `json:"nodegroupName" yaml:"nodegroupName"`
		Format        string     `json:"format_version" yaml:"-"`
		Terraform     string     `json:"terraform_version" yaml:"-"`
	}
	var err error
	switch {
	case doc.decode == nil:
	case doc.isList:
		err = doc.decode(&outline.Items)
	default:
		err = doc.decode(&outline)
	}
	switch {
	case err != nil:
		return err
	case outline.Kind == "InstanceGroup" || outline.Kind == "Cluster":
		return in.addKops(doc)
	case outline.Nodegroup != nil && outline.Nodegroup.decode != nil:
		return in.addEKS(*outline.Nodegroup)
	case outline.NodegroupName != "":
		return in.addEKS(doc)
	case outline.Format != "":
		return in.addTerraform(doc)
	case outline.Terraform != "":
		return errors.New("this is a raw state file; import the output of terraform show -json")
	case inList && len(outline.Items) > 0:
		return errors.New("found a list inside a list; flatten them")
	case doc.decode != nil && !doc.isList && outline.Items == nil && outline.Kind != "SSHCredential":
		in.warnf("left out a document of kind %q that describes no node group", outline.Kind)
	}
	for _, item := range outline.Items {
		if err := in.add(item, true); err != nil {
			return err
		}
	}
	return nil
}
