package k0s

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/plan"
)

// ownSettings returns the paths of the k0s config that differ from one controller to the next.
func ownSettings() [][]string {
	return [][]string{{"spec", "api", "address"}, {"spec", "storage", "etcd", "peerAddress"}}
}

// runsEtcd reports whether a controller with this config runs its own etcd. The default for a single host is kine.
func runsEtcd(doc config.Document, role config.Role) bool {
	storage := document.Text(doc, "spec", "storage", "type")
	return (storage == "etcd" || storage == "" && role != config.Single) && document.Get(doc, "spec", "storage", "etcd", "externalCluster") == nil
}

// configDrift returns the settings in which the host's config differs from the file's, apart from generated ones.
// With dynamicConfig, k0s reads most settings from the cluster. Those are compared there.
func (k *k0s) configDrift() []plan.Setting {
	if len(k.Cluster.K0s.Config) == 0 {
		return nil
	}
	have, want := specOf(document.Clone(document.Parse(k.Report["k0s-config"]))), specOf(k.configFor(nil, ""))
	if !distro.IsTrue(k.installed().Value(dynamicConfig)) {
		return document.Differences("config ", have, want)
	}
	return document.Differences("config ", takeNodeSettings(have), takeNodeSettings(want))
}

func specOf(doc config.Document) config.Document { return config.Document{"spec": doc["spec"]} }

// takeNodeSettings moves out of doc the settings that k0s reads from the host's file even with dynamicConfig.
func takeNodeSettings(doc config.Document) config.Document {
	taken := config.Document{}
	for _, setting := range []string{
		"api", "storage", "installConfig",
		"network.serviceCIDR", "network.clusterDomain", "network.controlPlaneLoadBalancing", "network.primaryAddressFamily",
		"network.dualStack.enabled", "network.dualStack.IPv6serviceCIDR", // These two set the API server's service range.
	} {
		path := strings.Split("spec."+setting, ".")
		document.Put(taken, document.Get(doc, path...), path...)
		document.Drop(doc, path...)
	}
	return taken
}

// configFor returns the file's config, or else the cluster's, with this controller's own
// addresses. Values generated earlier stay, so that adding a controller doesn't restart the others.
func (k *k0s) configFor(generatedNames []string, guessedAddress string) config.Document {
	doc, current := document.Clone(k.Cluster.K0s.Config), document.Parse(k.Report["k0s-config"])
	if len(doc) == 0 {
		doc = k.sharedConfig()
	}
	document.PutDefault(doc, "k0s.k0sproject.io/v1beta1", "apiVersion")
	document.PutDefault(doc, "ClusterConfig", "kind")

	sans := []string{"spec", "api", "sans"}
	declared := document.Texts(doc, sans...)
	document.Drop(doc, sans...)
	if k.Facts.State == plan.Member {
		document.AddTo(doc, document.Texts(current, sans...), sans...)
	}
	document.AddTo(doc, slices.Concat(declared, generatedNames, []string{guessedAddress}), sans...)

	api, peer := ownSettings()[0], ownSettings()[1]
	private := cmp.Or(k.ClusterAddress(), guessedAddress)
	if k.Facts.State == plan.Member {
		// A member's peer address is part of its identity in etcd.
		document.Drop(doc, peer...)
		document.PutDefault(doc, document.Text(current, peer...), peer...)
		document.PutDefault(doc, document.Text(current, api...), api...)
		return doc
	}
	if k.Role != config.Single && runsEtcd(doc, k.Role) && (private != "" || document.Get(doc, peer...) != nil) {
		document.Put(doc, cmp.Or(private, k.Address()), peer...)
	}
	// By itself, k0s tells the other hosts to use the controller's first address.
	if document.Text(doc, "spec", "api", "onlyBindToAddress") == "true" || k.Chosen().FirstUnfit {
		document.PutDefault(doc, cmp.Or(private, k.Address()), api...)
	}
	return document.Clone(doc)
}

// sharedConfig returns a running controller's config, without that controller's own addresses.
func (k *k0s) sharedConfig() config.Document {
	for _, controller := range k.Controllers() {
		if doc := document.Parse(controller.Report["k0s-config"]); doc != nil && controller.Facts.State == plan.Member {
			for _, path := range ownSettings() {
				document.Drop(doc, path...)
			}
			return doc
		}
	}
	return config.Document{}
}
