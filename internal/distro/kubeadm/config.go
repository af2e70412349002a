package kubeadm

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
)

// The kinds of kubeadm's documents.
const (
	initConfiguration    = "InitConfiguration"
	clusterConfiguration = "ClusterConfiguration"
	joinConfiguration    = "JoinConfiguration"
	upgradeConfiguration = "UpgradeConfiguration"
	kubeletConfiguration = "KubeletConfiguration"
	proxyConfiguration   = "KubeProxyConfiguration"
)

func ofKind(docs []config.Document, kind string) config.Document {
	if i := slices.IndexFunc(docs, func(doc config.Document) bool { return doc["kind"] == kind }); i >= 0 {
		return docs[i]
	}
	return nil
}

// userDocument returns a copy of the user's document of a kind, or a new one. Generated values only fill its gaps.
func (k *kubeadm) userDocument(kind string) config.Document {
	spec := k.Cluster.Kubeadm
	apiVersion := "kubeadm.k8s.io/v1beta4"
	switch {
	case kind == kubeletConfiguration:
		apiVersion = "kubelet.config.k8s.io/v1beta1"
	case kind == proxyConfiguration:
		apiVersion = "kubeproxy.config.k8s.io/v1alpha1"
	case strings.HasPrefix(spec.Version, "v1.30.") && kind != upgradeConfiguration:
		apiVersion = "kubeadm.k8s.io/v1beta3"
	}
	doc := document.Clone(ofKind(spec.Config, kind))
	doc["kind"] = kind
	document.PutDefault(doc, apiVersion, "apiVersion")
	return doc
}

// optional returns the documents of these kinds that the user has given.
func (k *kubeadm) optional(kinds ...string) []config.Document {
	var docs []config.Document
	for _, kind := range kinds {
		if ofKind(k.Cluster.Kubeadm.Config, kind) != nil {
			docs = append(docs, k.userDocument(kind))
		}
	}
	return docs
}

func (k *kubeadm) nodeDocument(kind string) config.Document {
	doc := k.userDocument(kind)
	document.Put(doc, strings.ToLower(cmp.Or(k.Hostname, k.Facts.NodeName)), "nodeRegistration", "name")
	document.PutDefault(doc, k.criSocket(), "nodeRegistration", "criSocket")
	if k.NoTaints || k.Role == config.Single {
		document.Put(doc, []string{}, "nodeRegistration", "taints") // Without a list, kubeadm adds the control-plane taint.
	}
	return doc
}

func (k *kubeadm) initConfig(certificateKey string) string {
	cluster := k.Cluster
	node := k.nodeDocument(initConfiguration)
	document.PutDefault(node, k.ClusterAddress(), "localAPIEndpoint", "advertiseAddress")
	if certificateKey != "" {
		node["certificateKey"] = certificateKey
	}
	if node["bootstrapTokens"] == nil {
		node["bootstrapTokens"] = []config.Document{{"ttl": "1s"}} // kubeadm always makes one, by default for a day.
	}

	shared := k.userDocument(clusterConfiguration)
	shared["kubernetesVersion"] = cluster.Kubeadm.Version
	document.PutDefault(shared, cluster.Kubeadm.Endpoint, "controlPlaneEndpoint")
	document.AddTo(shared, k.SubjectNames(), "apiServer", "certSANs")
	return document.Render(append([]config.Document{node, shared}, k.optional(kubeletConfiguration, proxyConfiguration)...)...)
}

func (k *kubeadm) joinConfig(token *distro.JoinToken) string {
	node := k.nodeDocument(joinConfiguration)
	// Discovery by token would wait, in steps of five seconds, until the cluster has signed its cluster-info for that token.
	document.Drop(node, "discovery", "bootstrapToken")
	document.Put(node, "/run/nodectl/discovery.yaml", "discovery", "file", "kubeConfigPath")
	document.Put(node, token.Value, "discovery", "tlsBootstrapToken")
	if k.Role.IsController() {
		document.Put(node, token.CertificateKey, "controlPlane", "certificateKey")
		document.PutDefault(node, k.ClusterAddress(), "controlPlane", "localAPIEndpoint", "advertiseAddress")
	} else {
		delete(node, "controlPlane")
	}
	return document.Render(node)
}

func discoveryKubeconfig(token *distro.JoinToken) string {
	return document.Render(config.Document{
		"apiVersion": "v1", "kind": "Config",
		"clusters": []config.Document{{"name": "", "cluster": config.Document{"server": token.Server, "certificate-authority-data": []byte(token.CA)}}},
	})
}

// otherCertificatesDir returns a ClusterConfiguration's certificatesDir, unless it is the usual one.
func otherCertificatesDir(cluster config.Document) string {
	if dir := document.Text(cluster, "certificatesDir"); path.Clean(dir) != pki {
		return dir
	}
	return ""
}

// conflictingSetting names a setting in the user's documents that nodectl's flags would override.
func conflictingSetting(docs []config.Document) string {
	for _, setting := range [][]string{
		{initConfiguration, "nodeRegistration", "name"},
		{joinConfiguration, "nodeRegistration", "name"},
		{kubeletConfiguration, "registerWithTaints"},
	} {
		if document.Get(ofKind(docs, setting[0]), setting[1:]...) != nil {
			return strings.Join(setting, ".")
		}
	}
	if len(document.Texts(ofKind(docs, joinConfiguration), "nodeRegistration", "taints")) > 0 {
		return joinConfiguration + ".nodeRegistration.taints"
	}
	if strings.Contains(document.Render(docs...), strings.TrimPrefix(distro.RegisterTaints, "--")) {
		return "the kubelet's " + distro.RegisterTaints
	}
	return ""
}
