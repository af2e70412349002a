// Package yamlfile finds, reads and parses YAML files, within limits on size, nesting and aliases.
// It knows nothing about what the documents mean.
package yamlfile
