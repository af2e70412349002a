// Package loader decodes and validates a cluster file into a [config.Cluster]. It never uses the network.
//
// [Load] works in four steps:
//
//  1. Check the limits and parse the text, with package yamlfile.
//  2. Decode the tree by shapes (shape.go, object.go, scalar.go). A shape both decodes a value and
//     describes it for [Schema]. spec.go has the shape of the file, and level.go that of a host.
//  3. Apply the defaults, then the groups, then each host's own settings (inherit.go).
//  4. Check the rules that involve several fields or hosts (check.go).
package loader
