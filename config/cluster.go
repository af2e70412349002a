package config

import (
	"strings"
	"time"
)

// Cluster is a loaded file. The settings of each host already include the defaults and its groups.
type Cluster struct {
	// Name is metadata.name, under which nodectl records the keys that it writes. It may be empty.
	Name string
	// User is metadata.user, the user name in a generated kubeconfig.
	User string

	// At most one of these is set. With neither, nothing is installed.
	Kubeadm *Kubeadm
	K0s     *K0s

	Kubeconfig Kubeconfig `id:"-"`
	// Manifests holds spec.manifests and then the file's extra documents.
	Manifests []Manifest `id:"-"`
	// ManifestURLs are the downloads whose objects are not in Manifests yet.
	ManifestURLs []ManifestURL `id:"-"`
	Options      Options

	Defaults Rules
	Groups   []*Group
	Hosts    []*Host `id:"-"`

	Warnings []Problem `id:"-"`
	// Substituted holds the values that variables put into the file.
	Substituted map[string]bool `id:"-"`
}

// Masks reports whether a text holds a value that came from a variable. Such a text may be secret, and is not shown.
func (c *Cluster) Masks(text string) bool {
	for value := range c.Substituted {
		if value != "" && strings.Contains(text, value) {
			return true
		}
	}
	return false
}

// Provisions reports whether the file asks for a distribution to be installed.
func (c *Cluster) Provisions() bool { return c.Kubeadm != nil || c.K0s != nil }

// Distro returns the name of the distribution that the file installs: "kubeadm", "k0s", or "" for none.
func (c *Cluster) Distro() string {
	switch {
	case c.Kubeadm != nil:
		return "kubeadm"
	case c.K0s != nil:
		return "k0s"
	}
	return ""
}

// ControllersHaveNodes reports whether the file's distribution gives every controller a Node.
func (c *Cluster) ControllersHaveNodes() bool { return c.Kubeadm != nil }

// Version returns the version that the file names for its distribution, or "".
func (c *Cluster) Version() string {
	switch {
	case c.Kubeadm != nil:
		return c.Kubeadm.Version
	case c.K0s != nil:
		return c.K0s.Version
	}
	return ""
}

// Document is YAML whose fields are defined by another program.
type Document = map[string]any

// Kubeadm is spec.kubeadm. A source is an http(s) URL or an absolute local
// path, and may hold the tokens %v (version) and %p (architecture).
type Kubeadm struct {
	// Version is always of the form v1.34.3.
	Version string
	// Endpoint is host:port, or empty. The loader fills it in for a virtual IP and for the local balancer.
	Endpoint string
	// EndpointImplied is set where the file asks for the local balancer only by having several controllers.
	EndpointImplied bool
	// LocalBalancer is nil unless the file sets it.
	LocalBalancer *bool
	VirtualIP     string
	// Config holds kubeadm's own documents, each with a kind.
	Config []Document
	// Binaries is the source of the directory with kubeadm, kubelet and kubectl.
	Binaries string `id:"source"`
	// CNIPlugins and Crictl are the sources of those archives.
	CNIPlugins string `id:"source"`
	Crictl     string `id:"source"`
}

// K0s is spec.k0s.
type K0s struct {
	// Version is of the form v1.34.3+k0s.0, or empty for the cluster's own.
	Version string
	// VersionChannel is "stable" or "latest".
	VersionChannel string
	DynamicConfig  bool
	// Config comes from spec.k0s.config or a ClusterConfig document. It may be nil.
	Config Document
}

// Kubeconfig is spec.kubeconfig.
type Kubeconfig struct {
	Path    string
	Context string
}

// Manifest is one Kubernetes object to keep in the cluster.
type Manifest struct {
	Pos    Position
	Object Document
}

// ManifestURL is an entry of spec.manifests that is downloaded.
type ManifestURL struct {
	Pos         Position
	URL, SHA256 string
	// Index is the place of its objects in [Cluster.Manifests].
	Index int
}

// Options is spec.options, with defaults filled in.
type Options struct {
	Prune       bool
	Wait        Wait
	Drain       Drain
	EvictTaint  EvictTaint
	Rollout     Rollout
	Concurrency Concurrency `id:"-"`
}

// Rollout says in which order workers are disrupted.
type Rollout struct {
	// By is a label. The workers with one value of it are all back before those with the next begin.
	By string
}

// Wait says whether a run waits for Nodes to become Ready.
type Wait struct {
	Enabled bool
}

// Drain says how pods are evicted from a Node before it is disrupted.
type Drain struct {
	Enabled bool
	// GracePeriod is how long each pod has to stop. If it is nil, each pod has its own grace period.
	GracePeriod *time.Duration
	// Timeout is how long the drain may take, and zero means no limit.
	// If it is nil, the timeout depends on the longest grace period.
	Timeout *time.Duration

	Force                    bool
	IgnoreDaemonSets         bool
	DeleteEmptyDirData       bool
	SkipWaitForDeleteTimeout time.Duration
	PodSelector              string
}

// EvictTaint is a taint that a Node has while it is disrupted.
type EvictTaint struct {
	Enabled bool
	// Taint is key=value.
	Taint             string
	Effect            string
	ControllerWorkers bool
}

// Concurrency limits parallel work. A Limit or Uploads of zero means no limit.
type Concurrency struct {
	Limit                   int
	WorkerDisruptionPercent int
	Uploads                 int
}
