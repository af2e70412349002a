//go:build linux

package smoke

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/kube"
)

func TestDrainKeepsThePodsGracePeriod(t *testing.T) {
	s := newServer(t)
	client, err := kube.FromKubeconfig(s.Tool.Kubeconfig, "")
	require.NoError(t, err)
	pods := s.Client.CoreV1().Pods("kube-system")

	// startDrain puts a pod that asks for 600 s on a new Node, and drains that Node.
	// It returns the grace period that the pod was given. No kubelet ends the pod.
	startDrain := func(name, options string) (int64, <-chan error) {
		s.addNode(name, nil)
		_, err := pods.Create(t.Context(), &core.Pod{
			Name: name,
			Spec: core.PodSpec{
				NodeName: name, TerminationGracePeriodSeconds: new(int64(600)),
				Containers: []core.Container{{Name: "database", Image: "example.com/database"}},
			},
		}, meta.CreateOptions{})
		require.NoError(t, err)
		file, err := loader.Load([]config.Source{{Data: []byte("spec: {options: {drain: {" + options + "}}}")}}, nil)
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		t.Cleanup(cancel)
		done := make(chan error, 1)
		go func() { done <- client.Drain(ctx, name, file.Options.Drain, func([]string) {}) }()
		var given *int64
		eventually(t, "the pod is evicted", func() bool {
			pod, err := pods.Get(t.Context(), name, meta.GetOptions{})
			require.NoError(t, err)
			given = pod.DeletionGracePeriodSeconds
			return given != nil
		})
		return *given, done
	}

	given, done := startDrain("default", "")
	require.EqualValues(t, 600, given)
	require.NoError(t, pods.Delete(t.Context(), "default", meta.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	require.NoError(t, <-done)

	given, done = startDrain("explicit", "gracePeriod: 45s, timeout: 2s")
	require.EqualValues(t, 45, given)
	require.ErrorContains(t, <-done, "drain.timeout is 2s")
}
