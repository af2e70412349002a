package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

// FromFiles converts a dump of Nodes, an Ansible inventory with its group_vars and host_vars, or the
// node groups of kops, EKS, eksctl and Terraform. It knows them by their content.
func FromFiles(sources ...config.Source) (Result, error) {
	if err := yamlfile.CheckSize(sources, maxJSONSyntax); err != nil {
		return Result{}, err
	}
	in := input{trees: yamlfile.NewTreeChecker(), nodes: map[string]Node{}}
	for _, source := range sources {
		if f, found := asVarsFile(source); found {
			in.varsFiles = append(in.varsFiles, f)
		} else if err := in.read(source); err != nil {
			return Result{}, readError(source.Name, err)
		}
	}
	if err := in.convert(); err != nil {
		return Result{}, err
	}
	if len(in.Groups)+len(in.Hosts) == 0 {
		return Result{}, errors.New(strings.Join(append(slices.Compact(in.warnings), "found no node group and no host; "+knownInputs), "\n"))
	}
	result := in.result()
	if in.inventory != nil && !in.inventory.listed {
		result.Inventory = &in.inventory.source
	}
	return result, nil
}

// input gathers what the documents say.
type input struct {
	file
	trees *yamlfile.TreeChecker
	// source is the file that is being read. recognised is true once it has a document that import knows.
	source     config.Source
	recognised bool

	pools []pool
	// A kops group can't be worked out until its Cluster, which may come later, is known.
	kopsGroups, kopsClusters []kopsObject
	nodes                    map[string]Node
	inventory                *inventory
	varsFiles                []varsFile
}

// convert builds the file from what was gathered.
func (in *input) convert() error {
	in.addKopsGroups()
	hasNodes, hasPools := len(in.nodes) > 0, len(in.pools) > 0
	switch {
	case hasNodes && hasPools || in.inventory != nil && (hasNodes || hasPools):
		return errors.New("a dump of Nodes, an inventory and node groups can't be combined; import one kind of input at a time")
	case in.inventory != nil:
		return in.addInventoryToFile(in.varsFiles)
	case in.varsFiles != nil:
		in.warnf("left out group_vars and host_vars, which were given without their inventory. If it is in INI form, "+convertInventory, "FILE")
	}
	if hasNodes {
		in.addNodes(slices.Collect(maps.Values(in.nodes)))
	}
	return in.addPools(in.pools)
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
	in.source, in.recognised = source, false
	earlier := len(in.warnings)
	err = in.readDocuments(source, data)
	if in.recognised {
		return err
	}
	advice := adviceFor(source.Name, data)
	switch {
	case advice == "":
		return err
	case err != nil:
		return errors.New(advice)
	}
	in.warnings = append(in.warnings[:earlier], source.Name+": "+advice)
	return nil
}

// readDocuments reads each document of a source. data is its content as UTF-8.
func (in *input) readDocuments(source config.Source, data []byte) error {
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
			err = in.add(doc, "", false)
		} else {
			err = fmt.Errorf("%w; correct the file, or import the tool's output as it printed it", err)
		}
		if err != nil {
			return fmt.Errorf("%s document %d: %w", format, number, err)
		}
	}
}

// outline is the fields that tell what a document is.
type outline struct {
	APIVersion    string     `json:"apiVersion" yaml:"apiVersion"`
	Kind          string     `json:"kind" yaml:"kind"`
	Items         []document `json:"items" yaml:"items"`
	Nodegroup     document   `json:"nodegroup" yaml:"nodegroup"`
	NodegroupName string     `json:"nodegroupName" yaml:"nodegroupName"`
	Format        string     `json:"format_version" yaml:"-"`
	Terraform     string     `json:"terraform_version" yaml:"-"`
}

// add reads one document. The items of a list from the API have no kind of their own, so kind is the one that the list gives them.
func (in *input) add(doc document, kind string, inList bool) error {
	o := outline{Kind: kind}
	var err error
	switch {
	case doc.scalar != nil:
		in.warnf("%s: left out plain text", in.source.Name)
		return nil
	case doc.isNull():
		return nil
	case doc.isList:
		o.Kind, err = "", doc.decode(&o.Items)
	case !inList && isInventory(doc):
		in.recognised = true
		return in.addInventory(doc)
	default:
		err = doc.decode(&o)
	}
	switch read := in.readerFor(o); {
	case err != nil:
		return err
	case read != nil:
		in.recognised = true
		return read(doc)
	case o.Terraform != "":
		return errors.New("this is a raw state file; import the output of terraform show -json")
	case inList && len(o.Items) > 0:
		return errors.New("found a list inside a list; flatten them")
	case doc.isList || o.Items != nil || o.Kind == "SSHCredential":
	case o.Kind == "":
		in.warnf("%s: left out a document that describes no host, Node or node group", in.source.Name)
	default:
		in.warnf("%s: left out a document of kind %q that describes no host, Node or node group", in.source.Name, o.Kind)
	}
	for _, item := range o.Items {
		if err := in.add(item, strings.TrimSuffix(o.Kind, "List"), true); err != nil {
			return err
		}
	}
	return nil
}

// readerFor returns the function that reads such a document, or nil.
func (in *input) readerFor(o outline) func(document) error {
	switch {
	case o.Kind == "InstanceGroup" || o.Kind == "Cluster" && (o.APIVersion == "" || strings.HasPrefix(o.APIVersion, "kops")):
		return in.addKops
	case o.Kind == "ClusterConfig" && strings.HasPrefix(o.APIVersion, "eksctl.io/"):
		return in.addEksctl
	case o.Kind == "Node" && (o.APIVersion == "" || o.APIVersion == "v1"):
		return in.addNode
	case o.Nodegroup.isMap():
		return func(document) error { return in.addEKS(o.Nodegroup) }
	case o.NodegroupName != "":
		return in.addEKS
	case o.Format != "":
		return in.addTerraform
	}
	return nil
}
