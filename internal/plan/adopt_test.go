package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestIsNode(t *testing.T) {
	a, clone := node("a.example"), node("clone")
	a.Status.NodeInfo.MachineID, clone.Status.NodeInfo.MachineID = "same", "same"
	a.Status.Addresses = []corev1.NodeAddress{{Address: "192.0.2.1"}}
	index := plan.NewIndex([]*corev1.Node{a, clone})
	require.True(t, index.IsNode(&plan.Facts{NodeName: "A", MachineID: "same"}, a))
	require.True(t, index.IsNode(&plan.Facts{NodeName: "named-by-a-cloud", MachineID: "same", Addresses: []string{"192.0.2.1"}}, a))
	require.False(t, index.IsNode(&plan.Facts{NodeName: "clone", MachineID: "same", Addresses: []string{"192.0.2.1"}}, a))
	require.False(t, index.IsNode(&plan.Facts{NodeName: "a", MachineID: "other"}, a))
	require.False(t, index.IsNode(&plan.Facts{NodeName: "a", Nodeless: true}, a))
}

func TestNewestVersion(t *testing.T) {
	host := func(name, kubelet, controlPlane string) *plan.Host {
		return &plan.Host{Host: &config.Host{Name: name}, Node: ready(node(name), kubelet), Facts: &plan.Facts{ControlPlaneVersion: controlPlane}}
	}
	newest, behind := plan.NewestVersion(plan.Hosts{host("half", "v1.33.9", "v1.33.10"), host("new", "v1.33.10", ""), host("old", "v1.32.1", "")})
	require.Equal(t, "v1.33.10", newest)
	require.Equal(t, []string{"half", "old"}, behind)
}
