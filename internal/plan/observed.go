package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"time"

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

// Stage is how far a host is into a cluster.
type Stage uint8

// The stages.
const (
	// Empty is a host that was seen to belong to no cluster.
	Empty Stage = iota
	// HalfInitialised and HalfJoined are what a failed install leaves.
	HalfInitialised
	HalfJoined
	Member
)

// Facts is what one host said about itself, in terms that fit every distribution.
type Facts struct {
	// Failure is why nothing else is known.
	Failure *Failure
	// NoRoot says that the failure is a lack of sudo.
	NoRoot bool

	MachineID string
	// NodeName is the name that the host's kubelet uses, or would use.
	NodeName string
	// Addresses are known where the file provisions.
	Addresses []string
	// Upstream is the host name or address at which the kubelet finds the API.
	Upstream string
	Skew     time.Duration

	Stage Stage
	// Distro names what the host runs. It may be empty for a kubelet of unknown make.
	Distro     string
	ClusterID  string
	Controller bool
	// Nodeless is set where the host, as it is or as it will be installed, runs no kubelet.
	Nodeless bool
	// Invited is set where the service still names the token that it joined with.
	Invited bool
	// Version is empty where the Node tells it.
	Version string

	// Flags are the labels and taints that the kubelet would register with.
	Flags map[config.Key]string
	// FlagsErr is why they can't be read or changed.
	FlagsErr error

	// Down is set where the service isn't running, or didn't come back from a restart.
	Down bool
	// Drift names the settings that differ from the file and need a restart.
	Drift []string
	// StaleFiles are the declared files that differ.
	StaleFiles []Upload
	// Obstacles are what would stop an install or upgrade.
	Obstacles []error
	// Foreign is why the host is not the file's to change, not even by a reset.
	Foreign error
	// Unfit is why only a reset can make the host what the file says.
	Unfit error
	// WipesFirst says that a half-done install must be reset before another try.
	WipesFirst bool
	// RestartsRuntime says that an install would restart a container runtime that others use.
	RestartsRuntime bool
	Notices         []string
}

// Known reports whether the host was looked at and answered.
func (f *Facts) Known() bool { return f != nil && f.Failure == nil }

// ClusterID fingerprints a cluster's CA certificate. It is empty where there is none.
func ClusterID(caPEM []byte) string {
	block, _ := pem.Decode(caPEM)
	if block == nil {
		return ""
	}
	sum := sha256.Sum256(block.Bytes)
	return hex.EncodeToString(sum[:])
}

// Upload is a declared file that the host lacks, or has otherwise.
type Upload struct {
	config.File
	Op Op
}
