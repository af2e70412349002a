package importer

import (
	"slices"

	"github.com/nodectl/nodectl/config"
)

// The groups that Kubespray gives a meaning to.
const (
	controlPlaneGroup = "kube_control_plane"
	workerGroup       = "kube_node"
	clusterGroup      = "k8s_cluster"
)

// impliedGroups lists the groups that Kubespray adds hosts to when it runs. Each is followed by the groups whose hosts it gets.
func impliedGroups() [][]string {
	return [][]string{
		{controlPlaneGroup, "kube-master", "kube_master"},
		{workerGroup, "kube-node"},
		{"calico_rr", "calico-rr"},
		{clusterGroup, "k8s-cluster", controlPlaneGroup, workerGroup, "calico_rr"},
	}
}

func (all members) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return all[name] != nil })
}

func (inv *inventory) isKubespray() bool {
	return inv.groups.hasAny(workerGroup, "kube-node", controlPlaneGroup, "kube-master")
}

// declareImpliedGroups adds the implied groups that the inventory lacks, so that their group_vars are read.
func (inv *inventory) declareImpliedGroups() {
	for _, names := range impliedGroups() {
		if inv.groups[names[0]] == nil {
			inv.groups.get(names[0]).depth = 1
		}
	}
}

// addImpliedGroups adds the implied groups to those of one host.
func (inv *inventory) addImpliedGroups(groups members) {
	for _, names := range impliedGroups() {
		if groups.hasAny(names[1:]...) {
			groups[names[0]] = inv.groups[names[0]]
			groups.addParents(groups[names[0]])
		}
	}
}

func kubesprayRole(groups members) config.Role {
	switch {
	case !groups.hasAny(controlPlaneGroup):
		return config.Worker
	case groups.hasAny(workerGroup):
		return config.ControllerWorker
	}
	return config.Controller
}
