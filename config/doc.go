// Package config reads a cluster file into plain, validated data. It never touches the network.
//
// Users of the package need only the data: [Cluster], [Host], [Group] and [Rules].
// [Load] makes it in four steps:
//
//  1. Hold the text to the limits, then parse it (skim.go, parse.go).
//  2. Read it by shapes (shape.go, object.go, scalar.go). A shape both decodes a value
//     and describes it for [Schema]. spec.go has the file's, and level.go a host's.
//  3. Lay defaults, groups and each host over one another (inherit.go).
//  4. Check what spans fields and hosts (check.go).
//
// Labels, taints and annotations are layered later, by [Cluster.RulesFor], because
// a group may select a Node by what only the cluster knows.
package config
