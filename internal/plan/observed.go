package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Observed is the world as a run found it.
type Observed struct {
	// Hosts lacks the hosts that were not looked at.
	Hosts map[*config.Host]*Facts
	Nodes []*corev1.Node
	// NodesErr is why the Nodes are unknown.
	NodesErr error
	// ClusterID identifies the cluster that the Nodes came from.
	ClusterID string
	// Version is what new hosts get: the file's, or else the one that was found.
	Version string
	// Etcd is read only where a controller is to be removed.
	Etcd Etcd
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
