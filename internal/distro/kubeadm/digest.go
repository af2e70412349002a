package kubeadm

import (
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
)

// maxDifferences bounds the search in provenFields, which doubles with each difference.
const maxDifferences = 8

// configDigest returns a digest of the cluster-wide settings. A controller keeps that of the file that it was installed from.
func configDigest(endpoint string, docs []config.Document) string {
	return host.Digest(endpoint + document.Render(ofKind(docs, clusterConfiguration), ofKind(docs, kubeletConfiguration), ofKind(docs, proxyConfiguration)))
}

// provenFields returns the fields that nodectl wrote, for a cluster that has the digest but no list of them.
// It puts stored values back into the file until the digest matches. If it never does, no field is known to be nodectl's.
func provenFields(controllers []*host.Snapshot, stored []config.Document) []document.Field {
	spec := controllers[0].Cluster.Kubeadm
	var digests []string
	for _, controller := range controllers {
		if digest := controller.Report["kubeadm-digest"]; digest != "" {
			digests = append(digests, digest)
		}
	}
	if len(digests) == 0 || slices.Contains(digests, configDigest(spec.Endpoint, spec.Config)) {
		return nil
	}
	old := byKind(stored)
	differences := differingFields(byKind(spec.Config), old)
	for choice := range 1 << min(len(differences), maxDifferences) {
		file := byKind(spec.Config)
		for i, field := range differences {
			if choice>>i&1 == 1 {
				field.Set(file, field.Of(old))
			}
		}
		var docs []config.Document
		for kind := range file {
			document.Put(file, kind, kind, "kind")
			docs = append(docs, document.Section(file, kind))
		}
		if slices.Contains(digests, configDigest(spec.Endpoint, docs)) || slices.Contains(digests, configDigest("", docs)) {
			return droppable(document.Fields(declaredSettings(&config.Kubeadm{Config: docs})))
		}
	}
	return nil
}

func byKind(docs []config.Document) config.Document {
	all := config.Document{}
	for _, doc := range docs {
		all[document.Text(doc, "kind")] = document.Clone(doc)
	}
	return all
}

// differingFields returns the parts' lists and the kubelet's settings in which the file and the cluster differ, apart from kubeadm's own.
func differingFields(file, stored config.Document) []document.Field {
	var fields []document.Field
	for _, p := range parts() {
		for _, list := range []string{argsList, envsList, volumesList} {
			fields = append(fields, document.FieldOf(p.path(list)...))
		}
	}
	byKubeadm := strings.Fields("apiVersion kind authentication authorization cgroupDriver clusterDNS clusterDomain healthzBindAddress healthzPort logging resolvConf rotateCertificates staticPodPath")
	for _, doc := range []config.Document{file, stored} {
		for key := range document.Section(doc, kubeletConfiguration) {
			if !slices.Contains(byKubeadm, key) {
				fields = append(fields, document.FieldOf(kubeletConfiguration, key))
			}
		}
	}
	return slices.DeleteFunc(document.Union(fields), func(f document.Field) bool { return document.Same(f.Of(file), f.Of(stored)) })
}
