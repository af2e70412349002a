package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// RolePrefix starts the labels that kubectl shows as a Node's roles.
const RolePrefix = "node-role.kubernetes.io/"

// checkNotPutBack returns an error if something in the cluster is known to undo what the file asks for.
func checkNotPutBack(rules config.Rules, changes []Change, after *corev1.Node) error {
	managed := func(name string) bool {
		key := config.Key{Kind: config.Label, Name: name}
		return names(rules.Apply, key) || deletes(rules, key) || slices.ContainsFunc(changes, func(c Change) bool { return c.Key == key })
	}
	restored := config.AgentLabels(after.Annotations)
	for _, name := range slices.Sorted(maps.Keys(restored)) {
		if value, present := after.Labels[name]; (!present || value != restored[name]) && managed(name) {
			return fmt.Errorf("the Node's agent sets %s=%s again at each start: remove it from node-label in the agent's configuration", name, restored[name])
		}
	}
	if role, hasSource := after.Labels[config.RoleSourceLabel]; hasSource && managed(RolePrefix+role) && len(Roles(after)) == 0 {
		return fmt.Errorf("%s would come back within a minute, because the Node has %s and no other role label: apply another role, or delete that label too",
			RolePrefix+role, config.RoleSourceLabel)
	}
	return nil
}

// Roles returns the roles that a Node's labels give it.
func Roles(node *corev1.Node) []string {
	var roles []string
	for _, name := range slices.Sorted(maps.Keys(node.Labels)) {
		if role, isRole := strings.CutPrefix(name, RolePrefix); isRole {
			roles = append(roles, role)
		}
	}
	return roles
}
