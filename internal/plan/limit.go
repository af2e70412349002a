package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Limit narrows a run to the hosts, Nodes and groups that match one of its names or globs. An empty limit takes everything.
type Limit []string

// Check returns an error for a malformed glob.
func (l Limit) Check() error {
	for _, pattern := range l {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("--limit %s: %w", pattern, err)
		}
	}
	return nil
}

// Takes reports whether a host or its Node is in scope. Either may be nil.
func (l Limit) Takes(cluster *config.Cluster, host *config.Host, node *corev1.Node) bool {
	return len(l) == 0 || len(l.matching(cluster, host, node)) > 0
}

// matching returns the patterns that name the host, the Node or one of their groups.
func (l Limit) matching(cluster *config.Cluster, host *config.Host, node *corev1.Node) []string {
	var names []string
	var groups []*config.Group
	if host != nil {
		names, groups = append(names, host.Name, host.Address()), host.Groups
	}
	if node != nil {
		names = append(names, node.Name)
		groups = slices.Concat(groups, selectingGroups(cluster, node))
	}
	for _, group := range groups {
		names = append(names, group.Name)
	}
	return filter(l, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
			return name != "" && (matched || pattern == name)
		})
	})
}
