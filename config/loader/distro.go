package loader

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

// distro is the distribution that a file installs, or the set of distributions that support a field.
type distro uint8

const (
	noDistro distro = 1 << iota
	kubeadmDistro
	k0sDistro

	someDistro        = kubeadmDistro | k0sDistro
	anyDistro  distro = 0
)

// lacks returns the end of a sentence about a field that the file's distribution does not support.
func (have distro) lacks(needs distro) string {
	switch {
	case have == kubeadmDistro:
		return "is for k0s, and this file uses kubeadm; remove it"
	case needs == k0sDistro:
		return "is for installing k0s; add spec.k0s, or remove it"
	}
	return "needs spec.kubeadm or spec.k0s"
}

// The official download locations. The archives have fixed versions, because their releases don't follow
// Kubernetes' patch versions.
const (
	defaultBinaries   = "https://dl.k8s.io/release/%v/bin/linux/%p"
	defaultCNIPlugins = "https://github.com/containernetworking/plugins/releases/download/v1.8.0/cni-plugins-linux-%p-v1.8.0.tgz"
	defaultCrictl     = "https://github.com/kubernetes-sigs/cri-tools/releases/download/v1.34.0/crictl-v1.34.0-linux-%p.tar.gz"

	oldestKubeadmMinor = 30
	apiPort            = "6443"
)

func kubeadmShape() shape[*config.Kubeadm] {
	kinds := []string{"ClusterConfiguration", "InitConfiguration", "JoinConfiguration", "KubeletConfiguration", "KubeProxyConfiguration", "UpgradeConfiguration"}
	document := convert(documentShape(), func(d *decoder, pos config.Position, doc config.Document) config.Document {
		if kind := textAt(doc, "kind"); doc != nil && !slices.Contains(kinds, kind) {
			d.errorf(pos, "this document needs one of kubeadm's kinds; %s", wording.Suggest(kind, kinds))
		}
		return doc
	})
	document.schema.Required = []string{"kind"}
	version := scalar(matching(`\$|^v?\d+\.\d+\.\d+$`), checkKubeadmVersion)
	fields := object("spec.kubeadm",
		set("version", "The Kubernetes version, such as v1.34.3. The oldest is 1.30.", version, func(k *config.Kubeadm) *string { return &k.Version }).mandatory(),
		set("endpoint", "The API's stable host:port, such as your own load balancer.", checked(checkEndpoint), func(k *config.Kubeadm) *string { return &k.Endpoint }),
		set("localBalancer", "Give each host a balancer of its own for the API. Several controllers with no endpoint or virtualIP get that anyway.",
			convert(boolean(), func(_ *decoder, _ config.Position, on bool) *bool { return &on }), func(k *config.Kubeadm) **bool { return &k.LocalBalancer }),
		set("virtualIP", "A free address on the controllers' network, which a healthy controller holds. It is the default endpoint.",
			checked(checkVirtualIP), func(k *config.Kubeadm) *string { return &k.VirtualIP }),
		set("config", "kubeadm's own documents, each with a kind, merged over the generated ones.", list(document), func(k *config.Kubeadm) *[]config.Document { return &k.Config }),
		set("binaries", "The URL or local path of the directory with kubeadm, kubelet and kubectl. %v is the version and %p the architecture.",
			urlOrPath(), func(k *config.Kubeadm) *string { return &k.Binaries }),
		set("cniPlugins", "The URL or local path of the CNI plugins archive.", urlOrPath(), func(k *config.Kubeadm) *string { return &k.CNIPlugins }),
		set("crictl", "The URL or local path of the crictl archive.", urlOrPath(), func(k *config.Kubeadm) *string { return &k.Crictl }),
	)
	fields.schema.Type = []string{"object"}
	return convert(fields, func(d *decoder, pos config.Position, p patch[config.Kubeadm]) *config.Kubeadm {
		k := p.over(config.Kubeadm{})
		k.Binaries = strings.TrimSuffix(cmp.Or(k.Binaries, defaultBinaries), "/")
		k.CNIPlugins, k.Crictl = cmp.Or(k.CNIPlugins, defaultCNIPlugins), cmp.Or(k.Crictl, defaultCrictl)
		d.checkKubeadmConfig(pos, &k)
		return &k
	})
}

// checkKubeadmConfig refuses settings in kubeadm's documents that would be ignored. If the file has no endpoint,
// it takes the one in the documents.
func (d *decoder) checkKubeadmConfig(pos config.Position, k *config.Kubeadm) {
	given := map[string]bool{}
	for _, doc := range k.Config {
		kind := textAt(doc, "kind")
		if given[kind] && kind != "" {
			d.errorf(pos, "config has two documents of kind %s, and kubeadm reads one; merge them", wording.Quote(kind))
		}
		given[kind] = true
		if text := textAt(doc, "kubernetesVersion"); text != "" && "v"+strings.TrimPrefix(text, "v") != k.Version {
			d.errorf(pos, "kubernetesVersion in config differs from version; give version alone")
		}
		if text := textAt(doc, "controlPlaneEndpoint"); text != "" {
			endpoint, err := checkEndpoint(d, text)
			if k.Endpoint = cmp.Or(k.Endpoint, endpoint); err != nil || k.Endpoint != endpoint {
				d.errorf(pos, "controlPlaneEndpoint in config is malformed or differs from endpoint; give endpoint alone")
			}
		}
	}
}

var (
	kubeadmVersion = regexp.MustCompile(`^v?(1\.([1-9]\d{0,3})\.(?:0|[1-9]\d*))$`)
	k0sVersion     = regexp.MustCompile(`^v?(\d+\.\d+\.\d+(?:-[\w.-]+)?)(\+[\w.-]+)?$`)
)

func checkKubeadmVersion(_ *decoder, text string) (string, error) {
	m := kubeadmVersion.FindStringSubmatch(text)
	if m == nil {
		return "", fmt.Errorf("expected a full Kubernetes version, such as v1.34.3, found %s", wording.Quote(text))
	}
	if minor, _ := strconv.Atoi(m[2]); minor < oldestKubeadmMinor {
		return "", fmt.Errorf("kubeadm %s is too old; use v1.%d.0 or later", text, oldestKubeadmMinor)
	}
	return "v" + m[1], nil
}

func checkEndpoint(d *decoder, text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = text, apiPort
	}
	host, err = checkAddress(d, host)
	if number, _ := strconv.Atoi(port); err != nil || number < 1 || number > 65535 {
		return "", fmt.Errorf("expected host:port, such as api.example.com:6443, found %s", wording.Quote(text))
	}
	return net.JoinHostPort(host, port), nil
}

func k0sShape() shape[*config.K0s] {
	version := checked(func(_ *decoder, text string) (string, error) {
		m := k0sVersion.FindStringSubmatch(text)
		if m == nil {
			return "", fmt.Errorf("expected a full k0s version, such as v1.34.3+k0s.0, found %s", wording.Quote(text))
		}
		return "v" + m[1] + cmp.Or(m[2], "+k0s.0"), nil
	})
	fields := object("spec.k0s",
		set("version", "The k0s version, such as v1.34.3+k0s.0. The default is the cluster's own, or else the newest.", version, func(k *config.K0s) *string { return &k.Version }),
		set("versionChannel", "Whether the newest version may be a pre-release (latest) or not (stable).",
			orElse(oneOf("channel", stableChannel, "latest"), stableChannel), func(k *config.K0s) *string { return &k.VersionChannel }),
		set("dynamicConfig", "Let k0s keep its cluster-wide configuration in the API.", boolean(), func(k *config.K0s) *bool { return &k.DynamicConfig }),
		set("config", "k0s's ClusterConfig.", documentShape(), func(k *config.K0s) *config.Document { return &k.Config }),
	)
	return convert(fields, func(_ *decoder, _ config.Position, p patch[config.K0s]) *config.K0s {
		return new(p.over(config.K0s{VersionChannel: stableChannel}))
	})
}

const stableChannel = "stable"
