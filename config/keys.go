package config

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/argv"
)

// RoleSourceLabel is the label that k0s copies to a role label on a Node that has no role label.
const RoleSourceLabel = "node.k0sproject.io/role"

// AgentLabels returns the labels that a k3s or RKE2 agent sets again at each start.
// It reads them from the arguments that the agent publishes in its Node's annotations.
func AgentLabels(annotations map[string]string) map[string]string {
	labels := map[string]string{}
	for _, annotation := range []string{"k3s.io/node-args", "rke2.io/node-args"} {
		var words []string
		if text, found := annotations[annotation]; !found || json.Unmarshal([]byte(text), &words) != nil {
			continue
		}
		for _, list := range argv.Parse(words).Values("--node-label") {
			for label := range strings.SplitSeq(list, ",") {
				name, value, _ := strings.Cut(label, "=")
				labels[name] = value
			}
		}
	}
	return labels
}

// Reasserted reports whether a kubelet sets the key again at every start, if it has a value for it.
func Reasserted(key Key) bool {
	if key.Kind != Label {
		return false
	}
	switch key.Name {
	case "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone",
		"topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region",
		"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type",
		"node.kubernetes.io/windows-build":
		return true
	}
	return kubeletOwns(key)
}

// kubeletOwns reports whether a kubelet always has a value for the key.
func kubeletOwns(key Key) bool {
	switch key.Name {
	case "kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch", "beta.kubernetes.io/os", "beta.kubernetes.io/arch":
		return key.Kind == Label
	}
	return false
}

// lifecycleTaint reports whether Kubernetes adds and removes the taint to show a Node's state.
func lifecycleTaint(key Key) bool {
	switch name, found := strings.CutPrefix(key.Name, "node.kubernetes.io/"); name {
	case "not-ready", "unreachable", "unschedulable", "memory-pressure", "disk-pressure", "pid-pressure", "network-unavailable":
		return found && key.Kind == Taint
	}
	return false
}

func ownKey(name string) bool {
	return strings.HasPrefix(name, GroupLabelPrefix) || strings.HasPrefix(name, RecordPrefix) || strings.HasPrefix(name, OwnPrefix)
}

// inDomain reports whether a key's prefix is one of the domains, or a subdomain of one.
func inDomain(name string, domains ...string) bool {
	prefix, _, found := strings.Cut(strings.ToLower(name), "/")
	return found && slices.ContainsFunc(domains, func(domain string) bool {
		return prefix == domain || strings.HasSuffix(prefix, "."+domain)
	})
}

// SystemKey reports whether Kubernetes, a distribution, a cloud, a common add-on or nodectl writes the key. Role
// labels that users choose are not system keys. The list can't be complete, so use it to classify keys, and never
// to remove them.
func SystemKey(key Key) bool {
	if role, found := strings.CutPrefix(key.Name, "node-role.kubernetes.io/"); found {
		return slices.Contains([]string{"control-plane", "master", "etcd", "api-server", "node"}, role)
	}
	if ownKey(key.Name) || Reasserted(key) || lifecycleTaint(key) || strings.HasPrefix(key.Name, "io.cilium.") {
		return true
	}
	switch key.Name {
	case "node.kubernetes.io/exclude-from-external-load-balancers", "node.kubernetes.io/out-of-service", "node.kubernetes.io/shutdown",
		"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "agentpool":
		return true
	}
	if inDomain(key.Name, "nvidia.com") { // Its operator writes the labels, and users write the taint.
		return key.Kind != Taint
	}
	// These parts of kubernetes.io are reserved for users.
	if key.Kind != Annotation && (strings.HasPrefix(key.Name, "node.kubernetes.io/") || inDomain(key.Name, "node-restriction.kubernetes.io")) {
		return false
	}
	return inDomain(key.Name,
		"kubernetes.io", "k8s.io", "cluster.x-k8s.io", "sigs.k8s.io",
		"k0sproject.io", "k3s.io", "rke2.io", "cattle.io", "talos.dev", "openshift.io", "microk8s.io",
		"amazonaws.com", "k8s.aws", "csi.aws.com", "eksctl.io", "cloud.google.com", "gke.io", "googleapis.com", "azure.com",
		"digitalocean.com", "hetzner.cloud", "openstack.org", "karpenter.sh",
		"projectcalico.org", "cilium.io", "flannel.alpha.coreos.com", "kube-router.io", "ovn.org",
	)
}
