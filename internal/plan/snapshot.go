package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Snapshot is the hosts and the cluster as a run found them. Nothing changes it afterwards.
type Snapshot struct {
	// Hosts lacks the hosts that were not probed.
	Hosts map[*config.Host]*Facts
	Nodes []*corev1.Node
	// NodesErr is why the Nodes are unknown.
	NodesErr error
	// ClusterID identifies the cluster that the Nodes came from.
	ClusterID string
	// Version is what new hosts get: the file's, or else the one that was found.
	Version string
	// Etcd is read only where [NeedsEtcd] says so.
	Etcd Etcd
	// Stored is empty unless the file provisions a cluster that is running.
	Stored Stored
	// Health and ServerVersion are read only for a status.
	Health        map[*config.Host]*Health
	ServerVersion string
	// Manifests are the file's, each compared with the cluster.
	Manifests []Manifest
	Records   ManifestRecords
	// Dropped are the objects of [ManifestRecords.Dropped], each looked up in the cluster.
	Dropped []Manifest
}

// ControlPlane returns the hosts that reported a control plane, whatever their role in the file.
func (s Snapshot) ControlPlane(cluster *config.Cluster) []*config.Host {
	return filter(cluster.Hosts, func(h *config.Host) bool { return (&Host{Facts: s.Hosts[h]}).RunsControlPlane() })
}

// ClusterID fingerprints a cluster's CA certificate. It is empty where there is none.
func ClusterID(caPEM []byte) string {
	block, _ := pem.Decode(caPEM)
	if block == nil {
		return ""
	}
	sum := sha256.Sum256(block.Bytes)
	return hex.EncodeToString(sum[:])
}
