package plan

import (
	"time"

	"github.com/nodectl/nodectl/config"
)

// State says how far a host is installed.
type State uint8

// The states.
const (
	// Empty is a host that was seen to belong to no cluster.
	Empty State = iota
	// HalfInitialised and HalfJoined are what a failed install leaves.
	HalfInitialised
	HalfJoined
	Member
)

// Facts is what one host reported about itself, in terms that fit every distribution.
type Facts struct {
	// Failure is why nothing else is known.
	Failure *Failure
	// NoRoot says that the failure is a lack of sudo.
	NoRoot bool

	MachineID string
	// NodeName is the name that the host's kubelet uses, or would use.
	NodeName string
	// Addresses are the host's IP addresses. They are read only if the file provisions.
	Addresses []string
	Network   Network
	// Choice is set for a new host, by [ChooseAddresses].
	Choice *Choice
	System System
	// APIServer is the host name or address at which the kubelet reaches the API.
	APIServer string
	// Clock is the host's own time when it answered.
	Clock     time.Time
	ClockSkew time.Duration

	State State
	// Distro names the distribution that the host runs. It is empty for one that nodectl doesn't know.
	Distro    string
	ClusterID string
	// Controller is set if the host has a control plane or its data, whatever role the file gives it.
	Controller bool
	// Nodeless is set if the host, as it is or as it will be installed, runs no kubelet.
	Nodeless bool
	// HasJoinToken is set if the service still names the token that it joined with.
	HasJoinToken bool
	// Version is the version of the distribution's program. It is empty if the Node reports it.
	Version string
	// ControlPlaneVersion is the version of the oldest control-plane part, such as v1.34.3.
	// It is set only if the control plane can be at another version than the kubelet.
	ControlPlaneVersion string
	// ChecksUpgrades is set if the distribution has checks of its own for an upgrade.
	ChecksUpgrades bool

	// Flags are the labels and taints that the kubelet would register with.
	Flags map[config.Key]string
	// FlagsErr is why they can't be read or changed.
	FlagsErr error
	// InstallNote is the text of [InstallNotePath], which says which file wrote which of the Flags.
	InstallNote string

	// Down is set if the service isn't running, or didn't come back from a restart.
	Down bool
	// StoppedService names the service if it isn't running, and no restart of nodectl's is the reason.
	StoppedService string
	// Settings are those that differ from the file and need a restart.
	Settings []Setting
	// StaleFiles are the declared files that differ.
	StaleFiles []Upload
	// Units are the systemd units, other than those of Kubernetes, that must restart for those files.
	Units    []string
	Images   Images
	Endpoint EndpointFacts
	Blockers []Blocker

	Certificates Certificates
	// ExternalCA is set on a controller that can't sign certificates for kubelets.
	ExternalCA bool
	// RenewalUnfinished is set if parts of the control plane may still use old certificates.
	RenewalUnfinished bool

	Preparation Preparation
	// WipesFirst says that a failed install must be wiped before another try.
	WipesFirst bool
	// RestartsRuntime says that an install would restart a container runtime that others use.
	RestartsRuntime bool
	// Overwrites lists the files that someone else wrote and that an install would change.
	Overwrites []string
	// Data is read only for a controller, and only if the file provisions.
	Data DataFacts
}

// Known reports whether the host was probed and answered.
func (f *Facts) Known() bool { return f != nil && f.Failure == nil }

// Upload is a declared file that is missing or different on the host.
type Upload struct {
	config.File
	Op Op
	// Restarts is set for a file that a restart of the host brings into effect. It is
	// uploaded only when that host's turn comes, and is put back if the restart is undone.
	Restarts bool
	// UnitOnly says that it is enough to restart the file's own unit.
	UnitOnly bool
	// Diff shows how the text changes. Hidden is set in its place if the text may be secret.
	Diff   []string
	Hidden bool
}
