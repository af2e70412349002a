package kube

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HasCNI reports whether something in the cluster may install a network plugin:
// a DaemonSet that mounts a CNI directory, or an operator that may still be making one.
func (c *Client) HasCNI(ctx context.Context) (found bool, err error) {
	err = c.eachDaemonSet(ctx, func(set *appsv1.DaemonSet) {
		found = found || slices.ContainsFunc(set.Spec.Template.Spec.Volumes, func(v corev1.Volume) bool {
			return v.HostPath != nil && strings.Contains(v.HostPath.Path, "/cni")
		})
	})
	if found || err != nil {
		return found, err
	}
	err = c.each(ctx, c.api.AppsV1().Deployments(metav1.NamespaceAll).List, metav1.ListOptions{}, func() {}, func(d *appsv1.Deployment) {
		found = found || runsWithoutCNI(d.Spec.Template.Spec)
	})
	return found, err
}

// runsWithoutCNI reports whether a pod can start on a Node that has no network plugin, as that plugin's operator must.
func runsWithoutCNI(pod corev1.PodSpec) bool {
	return pod.HostNetwork && slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" || t.Key == corev1.TaintNodeNotReady) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
}
