package distro

import (
	"cmp"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// ownSettings are the paths of the k0s config that differ from one controller to the next.
func ownSettings() [][]string {
	return [][]string{{"spec", "api", "address"}, {"spec", "storage", "etcd", "peerAddress"}}
}

func (k *k0s) runsEtcd(doc document) bool {
	return k.Role != config.Single && cmp.Or(text(doc, "spec", "storage", "type"), "etcd") == "etcd" &&
		get(doc, "spec", "storage", "etcd", "externalCluster") == nil
}

// configDrift names where the host's config differs from the file's, other than in what is generated.
// With dynamicConfig most of it lives in the cluster, and is inert: no restart would bring it into effect.
func (k *k0s) configDrift() (drift, inert []string) {
	if len(k.fleet.cluster.K0s.Config) == 0 {
		return nil, nil
	}
	have, want := specOf(clone(parseDocument(k.report["k0s-config"]))), specOf(k.configFor(nil, ""))
	if !isTrue(k.installed().Value(dynamicConfig)) {
		return differences("config ", have, want), nil
	}
	drift = differences("config ", takeNodeSettings(have), takeNodeSettings(want))
	return drift, differences("", have, want)
}

func specOf(doc document) document { return document{"spec": doc["spec"]} }

// takeNodeSettings moves out of doc the sections that k0s always reads from its file.
func takeNodeSettings(doc document) document {
	taken := document{}
	for _, section := range []string{"api", "network", "storage"} {
		put(taken, get(doc, "spec", section), "spec", section)
		drop(doc, "spec", section)
	}
	return taken
}

// configFor is the file's config, or else the cluster's, with this controller's own
// addresses. What was generated on the host before stays, so that adding a controller restarts no other.
func (k *k0s) configFor(controllers []*Machine, guessedAddress string) document {
	doc, current := clone(k.fleet.cluster.K0s.Config), parseDocument(k.report["k0s-config"])
	if len(doc) == 0 {
		doc = k.sharedConfig(controllers)
	}
	putDefault(doc, "k0s.k0sproject.io/v1beta1", "apiVersion")
	putDefault(doc, "ClusterConfig", "kind")

	sans := []string{"spec", "api", "sans"}
	declared := texts(doc, sans...)
	drop(doc, sans...)
	if k.Facts.State == plan.Member {
		addTo(doc, texts(current, sans...), sans...)
	}
	addTo(doc, slices.Concat(declared, subjectNames(controllers), []string{guessedAddress}), sans...)

	api, peer := ownSettings()[0], ownSettings()[1]
	private := cmp.Or(k.privateAddress(), guessedAddress)
	if k.Facts.State == plan.Member {
		// A member's peer address is part of its identity in etcd.
		drop(doc, peer...)
		putDefault(doc, text(current, peer...), peer...)
		putDefault(doc, text(current, api...), api...)
		return doc
	}
	if k.runsEtcd(doc) && (private != "" || get(doc, peer...) != nil) {
		put(doc, cmp.Or(private, k.Address()), peer...)
	}
	if text(doc, "spec", "api", "onlyBindToAddress") == "true" {
		putDefault(doc, cmp.Or(private, k.Address()), api...)
	}
	return clone(doc)
}

// sharedConfig is what a running controller has, without its own addresses.
func (k *k0s) sharedConfig(controllers []*Machine) document {
	for _, controller := range controllers {
		if doc := parseDocument(controller.report["k0s-config"]); doc != nil && controller.Facts.State == plan.Member {
			for _, path := range ownSettings() {
				drop(doc, path...)
			}
			return doc
		}
	}
	return document{}
}
