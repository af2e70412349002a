package kube

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

func TestDrainTimeoutAllowsForTheGracePeriod(t *testing.T) {
	pod := func(seconds int64) corev1.Pod {
		return corev1.Pod{Spec: corev1.PodSpec{TerminationGracePeriodSeconds: &seconds}}
	}
	pods := []corev1.Pod{pod(30), pod(600), {}}
	require.Equal(t, 15*time.Minute, drainTimeout(config.Drain{}, pods))
	require.Equal(t, 25*time.Minute, drainTimeout(config.Drain{GracePeriod: new(20 * time.Minute)}, pods))
	require.Equal(t, time.Minute, drainTimeout(config.Drain{Timeout: new(time.Minute)}, pods))
	require.Zero(t, drainTimeout(config.Drain{Timeout: new(time.Duration(0))}, pods))
	require.Greater(t, drainTimeout(config.Drain{}, []corev1.Pod{pod(math.MaxInt64)}), 24*time.Hour)

	stopping := pod(30)
	stopping.DeletionGracePeriodSeconds = new(int64(3600))
	require.Equal(t, 65*time.Minute, drainTimeout(config.Drain{}, []corev1.Pod{stopping}))
}
