package kubeadm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// comparePart compares a static pod with the file. If they seem to differ, kubeadm writes the manifest
// again in a scratch directory, and that decides: a patch may be the reason for the difference.
func (r *reconfiguration) comparePart(ctx context.Context, p part) error {
	manifest := r.manifest(p)
	pod := parsePod(manifest)
	if pod == nil {
		if slices.ContainsFunc(r.fields, func(f document.Field) bool { return f.In(p.section...) && f.Of(r.want) != nil }) {
			return fmt.Errorf("%s is missing or malformed, so its settings can't be compared: put it back", p.manifestPath())
		}
		return nil
	}
	for _, file := range r.Changed() {
		if file == p.manifestPath() || p.reads(pod, r.want, file) {
			r.restartFor(file, p.name)
		}
	}
	settings, proxies := r.partDrift(p, pod)
	if len(settings) == 0 && !r.patchesChanged(p, manifest) {
		return nil
	}
	rendered, err := r.render(ctx, p, pod, proxies)
	if err != nil {
		return err
	}
	oldText, newText := forDiff(r.Cluster, pod, parsePod(rendered))
	if oldText == newText {
		return nil
	}
	if r.Declares(p.manifestPath()) {
		return host.EditConflict(p.manifestPath(), "`spec.kubeadm.config`")
	}
	// The plan would hide the whole diff, and with it any hand edit, for one value that came from a variable.
	for _, value := range slices.SortedFunc(maps.Keys(r.Cluster.Substituted), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		if value != "" {
			oldText, newText = strings.ReplaceAll(oldText, value, hidden), strings.ReplaceAll(newText, value, hidden)
		}
	}
	r.settings = append(append(r.settings, settings...), plan.Setting{Name: "file " + p.manifestPath(), Old: oldText, New: newText})
	r.edits, r.parts[p.name] = append(r.edits, p.manifestPath(), manifest, rendered), true
	r.uploadPatches(p.name)
	return nil
}

// partDrift returns the settings in which a pod differs from the file, and the proxy variables that it should have.
func (r *reconfiguration) partDrift(p part, pod *corev1.Pod) (settings []plan.Setting, proxies map[string]string) {
	for _, field := range r.fields {
		if have, inPod := p.valueIn(pod, field); inPod && !sameValue(field, have, field.Of(r.want)) {
			settings = append(settings, settingOf(field, have, field.Of(r.want)))
		}
	}
	if p.name == "etcd" {
		return settings, nil
	}
	have := variablesOf(pod)
	proxies, drift := withProxies(have, r.Env(), proxyFields(writtenEnvironment(r.Snapshot)))
	for _, name := range drift {
		settings = append(settings, proxySetting(p.name, name, have, proxies))
	}
	return settings, proxies
}

// patchesChanged reports whether a manifest may have been made with other patches. Without a note of those, it must have their effect.
func (r *reconfiguration) patchesChanged(p part, manifest string) bool {
	if i := slices.IndexFunc(r.noted, func(f document.Field) bool { return f.In("patches", p.name) }); i >= 0 {
		return r.noted[i] != r.patches.field(p.name)
	}
	if r.patches.field(p.name) == "" {
		return false
	}
	patched, err := r.patches.apply(p.name, document.Parse(manifest))
	return err != nil || !document.Same(patched, document.Parse(manifest))
}

// render has kubeadm write a part's manifest. It changes nothing on the host.
func (r *reconfiguration) render(ctx context.Context, p part, pod *corev1.Pod, proxies map[string]string) (string, error) {
	settings := document.Clone(r.want)
	phase := "control-plane " + strings.TrimPrefix(p.name, "kube-")
	if p.name == "etcd" {
		// `init phase` would describe a new cluster of one member, at the etcd version of the host's kubeadm.
		phase = "etcd local"
		for _, name := range []string{"name", "initial-cluster", "initial-cluster-state"} {
			if field, value := document.FieldOf(p.path(argsList, name)...), flagsOf(pod).Value("--"+name); value != "" && field.Of(settings) == nil {
				field.Set(settings, []any{value})
			}
		}
		_, tag, _ := strings.Cut(path.Base(pod.Spec.Containers[0].Image), ":")
		document.PutDefault(settings, tag, p.path("imageTag")...)
	}
	var args []string
	for _, name := range slices.Sorted(maps.Keys(proxies)) {
		args = append(args, "variable", name, proxies[name])
	}
	for _, name := range r.patches.of(p.name) {
		args = append(args, "patch", name, r.patches[name])
	}
	manifest, err := r.Exec(ctx, r.command("render", host.Vars{"phase": phase, "part": p.name, "config": r.phaseConfig(settings)}, args...))
	if err == nil && parsePod(manifest) == nil {
		err = fmt.Errorf("kubeadm wrote no pod for %s", p.name)
	}
	return manifest + "\n", err
}

// phaseConfig returns the config with which `kubeadm init phase` describes this controller, at the version that it runs.
func (r *reconfiguration) phaseConfig(settings config.Document) string {
	return document.Render(r.phaseDocuments(settings, r.Facts.ControlPlaneVersion, "patches"))
}

// phaseDocuments returns this controller's InitConfiguration and ClusterConfiguration. The version and the patches' directory may be empty.
func (k *kubeadm) phaseDocuments(settings config.Document, version, patchesDir string) (node, shared config.Document) {
	shared = documentOf(settings, clusterConfiguration)
	if version != "" {
		shared["kubernetesVersion"] = version
	}
	address, portText, _ := net.SplitHostPort(k.ownAPI()) // kubeadm refuses what is left of a malformed one.
	port, _ := strconv.Atoi(portText)
	node = config.Document{
		"apiVersion": shared["apiVersion"], "kind": initConfiguration,
		"localAPIEndpoint": config.Document{"advertiseAddress": address, "bindPort": port},
		"nodeRegistration": config.Document{"name": strings.ToLower(k.Facts.NodeName), "criSocket": k.criSocket()},
	}
	document.PutDefault(node, patchesDir, "patches", "directory")
	return node, shared
}
