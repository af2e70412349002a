package loader

import "encoding/json"

// schema is the part of JSON Schema, draft 7, that the shapes use.
type schema struct {
	Draft                string             `json:"$schema,omitempty"`
	Ref                  string             `json:"$ref,omitempty"`
	Title                string             `json:"title,omitempty"`
	Description          string             `json:"description,omitempty"`
	Type                 []string           `json:"type,omitempty"`
	Enum                 []string           `json:"enum,omitempty"`
	Pattern              string             `json:"pattern,omitempty"`
	Minimum              *int               `json:"minimum,omitempty"`
	Maximum              *int               `json:"maximum,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	Required             []string           `json:"required,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	PatternProperties    map[string]*schema `json:"patternProperties,omitempty"`
	AdditionalProperties *schema            `json:"additionalProperties,omitempty"`
	AllOf                []*schema          `json:"allOf,omitempty"`
	AnyOf                []*schema          `json:"anyOf,omitempty"`
	Not                  *schema            `json:"not,omitempty"`
	If                   *schema            `json:"if,omitempty"`
	Else                 *schema            `json:"else,omitempty"`
	Definitions          map[string]*schema `json:"definitions,omitempty"`

	rejectsAll bool
}

// MarshalJSON writes the schema. One that matches nothing is written as false, for which editors give the clearest
// message.
func (s *schema) MarshalJSON() ([]byte, error) {
	if s.rejectsAll {
		return []byte("false"), nil
	}
	type plain schema
	return json.Marshal((*plain)(s))
}

func never() *schema                  { return &schema{rejectsAll: true} }
func orNull(types ...string) []string { return append(types, "null") }
func anyOf(s ...*schema) *schema      { return &schema{AnyOf: s} }
func matching(pattern string) *schema { return &schema{Type: orNull("string"), Pattern: pattern} }
func reference(name string) *schema   { return &schema{Ref: "#/definitions/" + name} }

func (s *schema) described(doc string) *schema {
	if s.Ref != "" { // draft 7 ignores the keys next to a $ref
		return &schema{Description: doc, AllOf: []*schema{s}}
	}
	own := *s
	own.Description = doc
	return &own
}

// definitions holds the schemas that are used in several places.
type definitions map[string]*schema

func define[V any](defs definitions, name string, s shape[V]) shape[V] {
	defs[name] = s.schema
	return shape[V]{reference(name), s.decode}
}

// Schema returns the JSON Schema of a cluster file. The schema checks fields and types. [Load] also checks values,
// and the rules that involve several fields.
func Schema() []byte {
	defs := definitions{}
	root := &schema{
		Draft: "http://json-schema.org/draft-07/schema#",
		Title: "nodectl cluster file",
		// Editors check every document in a file against the schema, including manifests.
		If: &schema{
			Type:       []string{"object"},
			Required:   []string{"apiVersion", "kind"},
			Properties: map[string]*schema{"apiVersion": {Not: matching(ownAPIVersion.String())}},
		},
		Else:        fileShape(defs).schema,
		Definitions: defs,
	}
	out, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		panic(err) // the schema is a finite tree of strings and numbers
	}
	return append(out, '\n')
}
