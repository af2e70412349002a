package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// IsNode reports whether a host that answered is the machine of this Node. Clones may share a machine ID, so that alone doesn't tell.
func (x Index) IsNode(facts *Facts, node *corev1.Node) bool {
	if facts.Nodeless || otherMachine(node, facts) {
		return false
	}
	if named := x.named(strings.ToLower(facts.NodeName)); len(named) == 1 {
		return named[0] == node
	}
	// A cloud provider may name the Node.
	return slices.ContainsFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return slices.Contains(facts.Addresses, a.Address) })
}

// RoleOf returns the role that a Node's labels and taints suggest. It is one that has a Node in every distribution.
func RoleOf(node *corev1.Node) config.Role {
	if isControlPlane(node) {
		return config.ControllerWorker
	}
	return config.Worker
}

// RepelsPods reports whether a Node with these keys has the control plane's taint.
func RepelsPods(values map[config.Key]string) bool {
	for key := range values {
		if key.Kind == config.Taint && isControlPlaneKey(key.Name) {
			return true
		}
	}
	return false
}

// NewestVersion returns the newest version that any part of these hosts runs, and the hosts that have an older part.
func NewestVersion(hosts Hosts) (newest string, behind []string) {
	for _, host := range hosts {
		for _, running := range host.versions() {
			if newest == "" || compareVersions(running, newest) > 0 {
				newest = running
			}
		}
	}
	for _, host := range hosts {
		if slices.ContainsFunc(host.versions(), func(running string) bool { return running != newest && running != "" }) {
			behind = append(behind, host.Name)
		}
	}
	return newest, behind
}

// Some lists the first few names, and counts the rest.
func Some(names []string, shown int) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
