package config

// Source is the content of one file.
type Source struct {
	// Name is what messages call it.
	Name string
	// Dir is where its relative paths start. Empty is the working directory.
	Dir  string
	Data []byte
}

// APIVersion is the version of the file format that nodectl writes.
const APIVersion = "nodectl/v1"

// SchemaComment is a first line for a file that points editors to the JSON Schema.
const SchemaComment = "# yaml-language-server: $schema=nodectl.schema.json"
