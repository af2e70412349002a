package kubeadm

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro/document"
)

// The cluster's settings are one document, with a section for each of three kinds of kubeadm's documents.
// In it, the lists of arguments, variables, volumes and certificate names are keyed by name, so that each entry is a field.

// The keyed lists.
const (
	argsList    = "extraArgs"
	envsList    = "extraEnvs"
	volumesList = "extraVolumes"
	// listed is the value of a certificate name.
	listed = "listed"
)

const endpointField document.Field = clusterConfiguration + "\tcontrolPlaneEndpoint"

// part is one of the control plane's static pods.
type part struct {
	name string
	// section is the path of its settings.
	section []string
}

func parts() []part {
	return []part{
		{"etcd", []string{clusterConfiguration, "etcd", "local"}},
		{"kube-apiserver", []string{clusterConfiguration, "apiServer"}},
		{"kube-controller-manager", []string{clusterConfiguration, "controllerManager"}},
		{"kube-scheduler", []string{clusterConfiguration, "scheduler"}},
	}
}

func (p part) path(keys ...string) []string { return slices.Concat(p.section, keys) }

func isNames(list string) bool { return strings.HasSuffix(strings.ToLower(list), "certsans") }

func isKeyed(list string) bool {
	return list == argsList || list == envsList || list == volumesList || isNames(list)
}

// settingsOf returns the settings in kubeadm's documents. It takes arguments as v1beta4's list or as v1beta3's map.
func settingsOf(docs ...config.Document) config.Document {
	settings := config.Document{}
	for _, kind := range []string{clusterConfiguration, kubeletConfiguration, proxyConfiguration} {
		if doc := ofKind(docs, kind); doc != nil {
			settings[kind] = document.Clone(doc)
		}
	}
	for _, part := range parts() {
		section := document.Section(settings, part.section...)
		for list, entries := range section {
			if isKeyed(list) {
				section[list] = keyed(list, entries)
			}
		}
	}
	return settings
}

func keyed(list string, entries any) config.Document {
	byName := config.Document{}
	add := func(name string, value any) {
		values, _ := byName[name].([]any)
		byName[name] = append(values, value)
	}
	asMap, _ := entries.(config.Document)
	for name, value := range asMap {
		add(name, value)
	}
	asList, _ := entries.([]any)
	for _, item := range asList {
		switch entry, _ := item.(config.Document); {
		case isNames(list):
			byName[plainName(document.Show(item))] = listed
		case list == argsList:
			add(document.Text(entry, "name"), document.Text(entry, "value"))
		default:
			add(document.Text(entry, "name"), entry)
		}
	}
	return byName
}

// plainName returns a certificate name in the form that a certificate has it.
func plainName(name string) string {
	if address, err := netip.ParseAddr(name); err == nil {
		return address.String()
	}
	return strings.ToLower(name)
}

// documentOf returns one kind of the settings as kubeadm reads it.
func documentOf(settings config.Document, kind string) config.Document {
	settings = document.Clone(settings)
	argsAreMaps := strings.HasSuffix(document.Text(settings, clusterConfiguration, "apiVersion"), "v1beta3")
	for _, part := range parts() {
		section := document.Section(settings, part.section...)
		for list := range section {
			if isKeyed(list) {
				section[list] = unkeyed(list, document.Section(section, list), argsAreMaps)
			}
		}
	}
	return document.Section(settings, kind)
}

func unkeyed(list string, byName config.Document, argsAreMaps bool) any {
	names := slices.Sorted(maps.Keys(byName))
	if isNames(list) {
		return names
	}
	asList, asMap := []any{}, config.Document{}
	for _, name := range names {
		values, _ := byName[name].([]any)
		for _, value := range values {
			if asMap[name] = value; list == argsList {
				value = config.Document{"name": name, "value": value}
			}
			asList = append(asList, value)
		}
	}
	if list == argsList && argsAreMaps {
		return asMap
	}
	return asList
}

// declaredSettings returns the settings that the file declares. The version is not one of them, because an upgrade sets it.
func declaredSettings(spec *config.Kubeadm) config.Document {
	settings := settingsOf(spec.Config...)
	for kind := range settings {
		for _, key := range []string{"kind", "apiVersion", "kubernetesVersion"} {
			document.Drop(settings, kind, key)
		}
	}
	document.Drop(settings, clusterConfiguration, "apiServer", "timeoutForControlPlane") // It is for the install, and kubeadm doesn't keep it.
	if spec.Endpoint != "" {
		endpointField.Set(settings, spec.Endpoint)
	}
	return settings
}

// changeable reports whether nodectl can change a field on a running cluster.
func changeable(field document.Field) bool {
	keys := field.Keys()
	switch {
	case len(keys) < 2:
		return false
	case keys[0] == kubeletConfiguration:
		return !slices.Contains([]string{"clusterDomain", "cgroupDriver", "staticPodPath", "containerRuntimeEndpoint"}, keys[1])
	case keys[0] != clusterConfiguration, field.In(clusterConfiguration, "etcd", "external"), len(keys) > 3 && isKeyed(keys[len(keys)-2]):
		return true
	}
	return slices.Contains([]string{"controlPlaneEndpoint", "certificateValidityPeriod", "caCertificateValidityPeriod"}, keys[len(keys)-1])
}

// droppable returns those of the fields that return to a default when the file drops them. An endpoint or an etcd has none.
func droppable(fields []document.Field) []document.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f document.Field) bool {
		return !changeable(f) || f == endpointField || f.In(clusterConfiguration, "etcd", "external")
	})
}

// defaultOf returns what kubeadm sets a field to if nobody else does. It is nil where the program's own default applies.
func defaultOf(field document.Field, settings config.Document) any {
	switch field.String() {
	case "KubeletConfiguration.rotateCertificates":
		return true
	case "KubeletConfiguration.authentication.x509.clientCAFile":
		return pki + "/ca.crt"
	case "KubeletConfiguration.clusterDNS":
		first, _, _ := strings.Cut(document.Text(settings, clusterConfiguration, "networking", "serviceSubnet"), ",")
		subnet, _ := netip.ParsePrefix(first) // kubeadm has checked it.
		address := subnet.Masked().Addr()
		for range 10 {
			address = address.Next()
		}
		return []any{address.String()}
	case "KubeProxyConfiguration.clusterCIDR":
		return document.Get(settings, clusterConfiguration, "networking", "podSubnet")
	case "KubeProxyConfiguration.clientConnection.kubeconfig":
		return "/var/lib/kube-proxy/kubeconfig.conf"
	}
	return nil
}

// sameValue compares two values of a field. kubeadm leaves out a zero, unless that differs from leaving it out.
func sameValue(field document.Field, have, want any) bool {
	keys := field.Keys()
	switch {
	case field == endpointField:
		return sameEndpoint(document.Show(have), document.Show(want))
	case (have == nil) != (want == nil) && (slices.Contains(keys, "featureGates") || field.In(kubeletConfiguration) && zeroIsNoDefault(keys[1:])):
		return false
	case have == nil && (want == false || want == 0.0) && keys[0] == proxyConfiguration && keys[1] != "logging":
		return false // kube-proxy's config has its zeros written out.
	}
	return document.Same(have, want)
}

// zeroIsNoDefault reports whether a kubelet's setting can be turned off by a zero, and is on by default.
func zeroIsNoDefault(keys []string) bool {
	return slices.Contains(strings.Fields(`authentication.webhook.enabled cgroupsPerQOS containerLogMaxFiles cpuCFSQuota
		enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers enableProfilingHandler enableServer
		enableSystemLogHandler enforceNodeAllocatable eventRecordQPS failCgroupV1 failSwapOn healthzPort imageGCLowThresholdPercent
		kubeAPIQPS localStorageCapacityIsolation makeIPTablesUtilChains nodeStatusMaxImages oomScoreAdj registerNode
		registryPullQPS resolvConf serializeImagePulls`), strings.Join(keys, ".")) || strings.HasPrefix(keys[0], "eviction") && len(keys) > 1
}
