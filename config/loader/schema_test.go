package loader

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

// validator returns a function that validates each document of a file against the schema.
func validator(t *testing.T) func(text string) error {
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("nodectl.schema.json", parsed))
	compiled, err := compiler.Compile("nodectl.schema.json")
	require.NoError(t, err)
	return func(text string) error {
		for stream := yaml.NewDecoder(strings.NewReader(text)); ; {
			var doc any
			err := stream.Decode(&doc)
			if errors.Is(err, io.EOF) {
				return nil
			}
			require.NoError(t, err, text)
			if err := compiled.Validate(doc); err != nil {
				return err
			}
		}
	}
}

func goodFiles(t require.TestingT) []string {
	return []string{
		fullFile(t),
		"x-a: &a {hostname: a}\nspec: {hosts: [{<<: *a, labels: }], options: }\n---\n{apiVersion: v1, kind: Pod, metadata: {name: a}}",
		"apiVersion: k0sctl.k0sproject.io/v1beta1\nkind: cluster\n" + onK0s("noTaints: yes, uploadBinary: '${U:-true}', environment: {A: 1}"),
		onK0s("files: [{dst: a, data: b, perm: 0644}], hooks: {apply: {before: [a]}, backup: {after: [b]}}, installFlags: [--debug]"),
		onSSH("labels: [install: a=b, delete: [c], d=e, {key: f, value: 1}], taints: {a: NoSchedule}, annotations: a=b"),
		inSpec("hosts: [{ssh: {address: a, port: '${P:-22}', bastion: {address: b, bastion: {address: c}}}}]"),
		inSpec("hosts: [{openSSH: {address: a, options: {A: true}}}, {localhost: {enabled: true}}], kubeconfig: {path: a, context: b}"),
		inSpec("groups: [{name: a, selector: a, nodes: [b], allowEmpty: true}], options: {drain: {timeout: 1m30s, gracePeriod: 0}}"),
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	validate := validator(t)
	for _, text := range goodFiles(t) {
		load(t, text)
		require.NoError(t, validate(text), text)
	}
	for _, bad := range badShapes() {
		require.Error(t, validate(bad.text), bad.text)
	}
}

func TestSchemaAcceptsTheExamples(t *testing.T) {
	validate := validator(t)
	names, err := filepath.Glob("../../examples/*.yaml")
	require.NoError(t, err)
	for _, name := range append(names, "testdata/full.yaml") {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		require.NoError(t, validate(string(data)), name)
	}
}

func TestEveryFieldIsDescribedAndDocumented(t *testing.T) {
	reference, err := os.ReadFile("../../docs/file.md")
	require.NoError(t, err)
	var walk func(s *schema)
	walk = func(s *schema) {
		for name, property := range s.Properties {
			require.NotEmpty(t, property.Description, name)
			require.Regexp(t, "[`.]"+name+"[`.]", string(reference))
			walk(property)
		}
		if s.Items != nil {
			walk(s.Items)
		}
	}
	defs := definitions{}
	walk(fileShape(defs).schema)
	for _, s := range defs {
		walk(s)
	}
}
