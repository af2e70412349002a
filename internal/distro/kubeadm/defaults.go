package kubeadm

import (
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro/document"
)

// isDefault reports whether kubeadm stores this value for a field if nobody sets it.
func isDefault(field document.Field, value any, settings config.Document) bool {
	keys := field.Keys()
	byKubeadm, found := map[string]any{
		"ClusterConfiguration.caCertificateValidityPeriod":    "87600h",
		"ClusterConfiguration.certificateValidityPeriod":      "8760h",
		"ClusterConfiguration.certificatesDir":                pki,
		"ClusterConfiguration.clusterName":                    "kubernetes",
		"ClusterConfiguration.encryptionAlgorithm":            "RSA-2048",
		"ClusterConfiguration.etcd.local.dataDir":             "/var/lib/etcd",
		"ClusterConfiguration.imageRepository":                "registry.k8s.io",
		"ClusterConfiguration.networking.dnsDomain":           "cluster.local",
		"ClusterConfiguration.networking.serviceSubnet":       defaultServiceSubnet,
		"KubeletConfiguration.authentication.webhook.enabled": true,
		"KubeletConfiguration.authorization.mode":             "Webhook",
		"KubeletConfiguration.cgroupDriver":                   "systemd",
		"KubeletConfiguration.clusterDomain":                  document.Get(settings, clusterConfiguration, "networking", "dnsDomain"),
		"KubeletConfiguration.containerRuntimeEndpoint":       value, // kubeadm sets it for each host.
		"KubeletConfiguration.healthzBindAddress":             "127.0.0.1",
		"KubeletConfiguration.healthzPort":                    10248,
		"KubeletConfiguration.resolvConf":                     "/run/systemd/resolve/resolv.conf",
		"KubeletConfiguration.staticPodPath":                  "/etc/kubernetes/manifests",
		"KubeProxyConfiguration.bindAddress":                  "0.0.0.0",
	}[field.String()]
	if !found {
		byKubeadm = defaultOf(field, settings)
	}
	// kube-proxy's config has its zeros written out. Only the settings for which a zero means something are null by default.
	nullByDefault := strings.Fields("maxPerCore min tcpCloseWaitTimeout tcpEstablishedTimeout localhostNodePorts masqueradeBit oomScoreAdj")
	if keys[0] == proxyConfiguration && !slices.Contains(keys, "featureGates") {
		return !slices.Contains(nullByDefault, keys[len(keys)-1]) && document.Same(byKubeadm, value)
	}
	return sameValue(field, byKubeadm, value)
}
