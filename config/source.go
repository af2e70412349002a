package config

// Source is the content of one file.
type Source struct {
	// Name is the file's name in messages.
	Name string
	// Dir is the directory where its relative paths start. Empty means the working directory.
	Dir  string
	Data []byte
}

// APIVersion is the version of the file format that nodectl writes.
const APIVersion = "nodectl/v1"

// SchemaComment is a first line for a file that points editors to the JSON Schema.
const SchemaComment = "# yaml-language-server: $schema=nodectl.schema.json"
