package kube

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestAnOperatorMayStillMakeTheCNIPlugin(t *testing.T) {
	everything := []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}
	for name, c := range map[string]struct {
		pod  corev1.PodSpec
		want bool
	}{
		"an operator":               {corev1.PodSpec{HostNetwork: true, Tolerations: everything}, true},
		"it needs the pod network":  {corev1.PodSpec{Tolerations: everything}, false},
		"it waits for a Ready Node": {corev1.PodSpec{HostNetwork: true}, false},
	} {
		client := clientOf(t, "{}", func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/daemonsets") {
				replyWith(w, http.StatusOK, appsv1.DaemonSetList{})
				return
			}
			replyWith(w, http.StatusOK, appsv1.DeploymentList{Items: []appsv1.Deployment{{Spec: appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{Spec: c.pod}}}}})
		})
		found, err := client.HasCNI(t.Context())
		require.NoError(t, err)
		require.Equal(t, c.want, found, name)
	}
}
