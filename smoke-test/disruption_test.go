//go:build linux

package smoke

import (
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestMaintenanceThroughTheAPIAlone(t *testing.T) {
	s := newServer(t, "a", "b")
	for _, name := range words("a b") {
		_, err := s.Client.CoreV1().Nodes().PatchStatus(t.Context(), name, []byte(`{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`))
		require.NoError(t, err)
	}
	s.api.patch("b", `{"spec":{"unschedulable":true}}`)
	s.write("spec: {hosts: [{hostname: a, maintenance: true}, {hostname: b, maintenance: true}]}")
	id := s.planID("plan")

	s.api.createPod("bare", func(pod *core.Pod) { pod.Spec.NodeName = "a" })
	require.Contains(t, s.fails(words("apply --approve "+id), "this is not the plan").stdout, "1 pod lost for good in a drain, with no controller: default/bare")
	require.NoError(t, s.Client.CoreV1().Pods("default").Delete(t.Context(), "bare", meta.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	s.ok("apply", "--approve", id)
	require.True(t, s.api.node("a").Spec.Unschedulable)
	s.settled()

	s.write("spec: {hosts: [{hostname: a}, {hostname: b}]}")
	s.ok("apply")
	require.False(t, s.api.node("a").Spec.Unschedulable)
	require.True(t, s.api.node("b").Spec.Unschedulable, "someone else's cordon stays")
	s.settled()
}
