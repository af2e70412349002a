// Package config holds the content of a cluster file as plain data: [Cluster], [Host], [Group] and [Rules].
// Package config/loader builds this data from YAML.
//
// A host's settings already include what it inherits. Labels, taints and annotations are combined
// later, by [Cluster.RulesFor], because a group can select a Node by what only the cluster knows.
package config
