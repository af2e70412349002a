package distro

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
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

func ofKind(docs []document, kind string) document {
	if i := slices.IndexFunc(docs, func(doc document) bool { return doc["kind"] == kind }); i >= 0 {
		return docs[i]
	}
	return nil
}

// document starts from the user's document of a kind. What nodectl generates only fills its gaps.
func (k *kubeadm) document(kind string) document {
	spec := k.fleet.cluster.Kubeadm
	apiVersion := "kubeadm.k8s.io/v1beta4"
	switch {
	case kind == kubeletConfiguration:
		apiVersion = "kubelet.config.k8s.io/v1beta1"
	case kind == proxyConfiguration:
		apiVersion = "kubeproxy.config.k8s.io/v1alpha1"
	case strings.HasPrefix(spec.Version, "v1.30.") && kind != upgradeConfiguration:
		apiVersion = "kubeadm.k8s.io/v1beta3"
	}
	doc := clone(ofKind(spec.Config, kind))
	doc["kind"] = kind
	putDefault(doc, apiVersion, "apiVersion")
	return doc
}

// optional returns those of the kinds that the user has given.
func (k *kubeadm) optional(kinds ...string) []document {
	var docs []document
	for _, kind := range kinds {
		if ofKind(k.fleet.cluster.Kubeadm.Config, kind) != nil {
			docs = append(docs, k.document(kind))
		}
	}
	return docs
}

func (k *kubeadm) nodeDocument(kind string) document {
	doc := k.document(kind)
	put(doc, strings.ToLower(cmp.Or(k.Hostname, k.Facts.NodeName)), "nodeRegistration", "name")
	putDefault(doc, k.criSocket(), "nodeRegistration", "criSocket")
	if k.NoTaints || k.Role == config.Single {
		put(doc, []string{}, "nodeRegistration", "taints") // Left out, it means the control-plane taint.
	}
	return doc
}

func (k *kubeadm) initConfig(job Job, certificateKey string) string {
	cluster := k.fleet.cluster
	node := k.nodeDocument(initConfiguration)
	putDefault(node, k.privateAddress(), "localAPIEndpoint", "advertiseAddress")
	if certificateKey != "" {
		node["certificateKey"] = certificateKey
	}
	if node["bootstrapTokens"] == nil {
		node["bootstrapTokens"] = []document{{"ttl": "1s"}} // kubeadm insists on one, and would give it a day.
	}

	shared := k.document(clusterConfiguration)
	shared["kubernetesVersion"] = cluster.Kubeadm.Version
	putDefault(shared, cluster.Kubeadm.Endpoint, "controlPlaneEndpoint")
	addTo(shared, subjectNames(job.Controllers), "apiServer", "certSANs")
	return render(append([]document{node, shared}, k.optional(kubeletConfiguration, proxyConfiguration)...)...)
}

func (k *kubeadm) joinConfig(invitation *Invitation) string {
	node := k.nodeDocument(joinConfiguration)
	// Discovery by token would wait, in steps of five seconds, for the cluster to sign for that token.
	drop(node, "discovery", "bootstrapToken")
	put(node, "/run/nodectl/discovery.yaml", "discovery", "file", "kubeConfigPath")
	put(node, invitation.token, "discovery", "tlsBootstrapToken")
	if k.Role.IsController() {
		put(node, invitation.certificateKey, "controlPlane", "certificateKey")
		putDefault(node, k.privateAddress(), "controlPlane", "localAPIEndpoint", "advertiseAddress")
	} else {
		delete(node, "controlPlane")
	}
	return render(node)
}

func discoveryKubeconfig(invitation *Invitation) string {
	return render(document{
		"apiVersion": "v1", "kind": "Config",
		"clusters": []document{{"name": "", "cluster": document{"server": invitation.server, "certificate-authority-data": []byte(invitation.ca)}}},
	})
}

// clashingSetting names a setting in the user's documents that nodectl must own.
func clashingSetting(docs []document) string {
	for _, clash := range [][]string{
		{initConfiguration, "nodeRegistration", "name"},
		{joinConfiguration, "nodeRegistration", "name"},
		{kubeletConfiguration, "registerWithTaints"},
	} {
		if get(ofKind(docs, clash[0]), clash[1:]...) != nil {
			return strings.Join(clash, ".")
		}
	}
	if len(texts(ofKind(docs, joinConfiguration), "nodeRegistration", "taints")) > 0 {
		return joinConfiguration + ".nodeRegistration.taints"
	}
	if strings.Contains(render(docs...), strings.TrimPrefix(registerTaints, "--")) {
		return "the kubelet's " + registerTaints
	}
	return ""
}

// configDigest covers the settings that shape the whole cluster when it is made.
func configDigest(spec *config.Kubeadm) string {
	return digestOf(spec.Endpoint + render(
		ofKind(spec.Config, clusterConfiguration), ofKind(spec.Config, kubeletConfiguration), ofKind(spec.Config, proxyConfiguration)))
}
