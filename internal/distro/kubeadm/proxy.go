package kubeadm

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// isProxy reports whether kubeadm copies a variable from its own environment into the static pods and kube-proxy.
func isProxy(name string) bool { return strings.HasSuffix(strings.ToLower(name), "_proxy") }

// proxyFields returns the proxy variables of an environment as fields, for the lists of what nodectl wrote.
func proxyFields(environment map[string]string) []document.Field {
	var fields []document.Field
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		if isProxy(name) {
			fields = append(fields, document.FieldOf(name))
		}
	}
	return fields
}

// writtenEnvironment returns the variables that nodectl has given a host.
func writtenEnvironment(s *host.Snapshot) map[string]string {
	return distro.OwnEnvironment(s.Report.Unit(distro.KubeletUnit))
}

// withProxies returns the proxy variables that a pod should have, and the names of those that differ.
// It keeps those that are neither declared nor written by nodectl.
func withProxies(have, declared map[string]string, written []document.Field) (want map[string]string, drift []string) {
	want = map[string]string{}
	for _, field := range document.Union(proxyFields(have), proxyFields(declared)) {
		name := string(field)
		value, isDeclared := declared[name]
		if !isDeclared && !slices.Contains(written, field) {
			value = have[name]
		}
		if want[name] = value; value != have[name] {
			drift = append(drift, name)
		}
	}
	return want, drift
}

func proxySetting(pod, name string, have, want map[string]string) plan.Setting {
	return plan.Setting{Name: pod + "'s environment " + name, Old: have[name], New: want[name], Secret: true}
}
