package kubeadm

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/plan"
)

// What a diff shows in place of a value that may be secret.
const hidden, hiddenNew = "(hidden)", "(hidden, new)"

func (p part) manifestPath() string { return "/etc/kubernetes/manifests/" + p.name + ".yaml" }

// manifest returns a part's manifest on the host, or nothing.
func (k *kubeadm) manifest(p part) string {
	return k.Report[cmp.Or(map[string]string{"etcd": "etcd-manifest", "kube-apiserver": "apiserver"}[p.name], p.name)]
}

// parsePod returns nil unless the text is a pod with a container.
func parsePod(manifest string) *corev1.Pod {
	var pod corev1.Pod
	if manifest == "" || yaml.Unmarshal([]byte(manifest), &pod) != nil || len(pod.Spec.Containers) == 0 {
		return nil
	}
	return &pod
}

func flagsOf(pod *corev1.Pod) argv.Flags {
	return argv.Parse(slices.Concat(pod.Spec.Containers[0].Command, pod.Spec.Containers[0].Args))
}

func variablesOf(pod *corev1.Pod) map[string]string {
	variables := map[string]string{}
	for _, variable := range pod.Spec.Containers[0].Env {
		variables[variable.Name] = variable.Value
	}
	return variables
}

// valueIn returns what a part's pod has for a field, in the form that the settings have it.
// It returns false for a field that is not in that pod.
func (p part) valueIn(pod *corev1.Pod, field document.Field) (value any, inPod bool) {
	keys := field.Keys()
	name, container := keys[len(keys)-1], pod.Spec.Containers[0]
	var values []any
	switch {
	case p.name == "kube-apiserver" && field.In(clusterConfiguration, "etcd", "external"):
		return externalEtcd(flagsOf(pod), name), true
	case field.In(p.path(argsList)...):
		for _, value := range flagsOf(pod).Values("--" + name) {
			values = append(values, value)
		}
	case field.In(p.path(envsList)...):
		if i := slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == name }); i >= 0 {
			values = []any{document.Parse(document.Show(container.Env[i]))}
		}
	case field.In(p.path(volumesList)...):
		v := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name && v.HostPath != nil })
		m := slices.IndexFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == name })
		if v >= 0 && m >= 0 {
			source, mount := pod.Spec.Volumes[v].HostPath, container.VolumeMounts[m]
			values = []any{document.Clone(config.Document{
				"name": name, "hostPath": source.Path, "pathType": source.Type, "mountPath": mount.MountPath, "readOnly": mount.ReadOnly,
			})}
		}
	default:
		return nil, false
	}
	if values == nil {
		return nil, true
	}
	return values, true
}

func externalEtcd(flags argv.Flags, key string) any {
	if key != "endpoints" {
		return flags.Value("--etcd-" + strings.ToLower(key))
	}
	var servers []any
	for server := range strings.SplitSeq(flags.Value("--etcd-servers"), ",") {
		servers = append(servers, server)
	}
	return servers
}

// reads reports whether a part reads a file: it is in one of its extra volumes, or an argument names it.
func (p part) reads(pod *corev1.Pod, settings config.Document, file string) bool {
	for _, entries := range document.Section(settings, p.path(volumesList)...) {
		volume, _ := entries.([]any)[0].(config.Document)
		if strings.HasPrefix(file+"/", strings.TrimSuffix(document.Text(volume, "hostPath"), "/")+"/") {
			return true
		}
	}
	return slices.ContainsFunc(flagsOf(pod), func(flag string) bool { return strings.HasSuffix(flag, "="+file) })
}

// forDiff returns two manifests in one spelling and order, so that they are equal if they mean the same.
// It hides the values that may be secret, and still shows which of them change.
func forDiff(cluster *config.Cluster, before, after *corev1.Pod) (oldText, newText string) {
	oldFlags, newFlags, oldVariables := flagsOf(before), flagsOf(after), variablesOf(before)
	show := func(pod *corev1.Pod) string {
		pod = pod.DeepCopy()
		container := &pod.Spec.Containers[0]
		container.Command, container.Args = flagsOf(pod), nil
		for i, flag := range container.Command {
			name, value := argv.Cut(flag)
			if both := name + "=" + strings.Join(slices.Concat(oldFlags.Values(name), newFlags.Values(name)), " "); cluster.Masks(both) || plan.LooksSecret(both) {
				container.Command[i] = name + "=" + map[bool]string{true: hidden, false: hiddenNew}[slices.Contains(oldFlags.Values(name), value)]
			}
		}
		for i, variable := range container.Env {
			container.Env[i].Value = map[bool]string{true: hidden, false: hiddenNew}[oldVariables[variable.Name] == variable.Value]
		}
		sortBy(container.Command[min(1, len(container.Command)):], func(flag string) string { name, _ := argv.Cut(flag); return name })
		sortBy(container.Env, func(v corev1.EnvVar) string { return v.Name })
		sortBy(container.VolumeMounts, func(m corev1.VolumeMount) string { return m.Name })
		sortBy(pod.Spec.Volumes, func(v corev1.Volume) string { return v.Name })
		text, _ := yaml.Marshal(pod) // It was read from YAML.
		return string(text)
	}
	return show(before), show(after)
}

func sortBy[T any](items []T, key func(T) string) {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}
