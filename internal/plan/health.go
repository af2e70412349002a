package plan

import "fmt"

const (
	// fullBelow is the free space at which a disk counts as full: etcd's log grows in files of 64 MB.
	fullBelow = 100 << 20
	// lowPercent is the use at which the kubelet starts to evict pods, by default.
	lowPercent = 85
)

// Health is how a host's services are doing. It costs a session, so only status, reboot and a failing API ask for it.
type Health struct {
	// Err is why the rest is unknown.
	Err   error
	Disks []Disk
	// WantsReboot is nil where the system can't tell, or was not asked.
	WantsReboot *bool
	Boot        Boot
	// Service is the distribution's service. It has no name where nodectl doesn't know the distribution.
	Service Part
	// API and Etcd are nil where the host doesn't run them.
	API  *Part
	Etcd *EtcdStatus
}

// PartState is how far a program works.
type PartState uint8

// The states.
const (
	// PartUnknown is for a program that couldn't be asked, or didn't say.
	PartUnknown PartState = iota
	PartStopped
	// PartFailing is for a program that runs, and answers with an error or not at all.
	PartFailing
	PartWorking
)

// Part is a service, or a part of the control plane.
type Part struct {
	Name  string
	State PartState
	// Detail is the end of its log if it has stopped, and else its own complaint, if any.
	Detail string
}

// EtcdStatus is what one etcd member says, which needs no quorum. Only Part is set unless it answered.
type EtcdStatus struct {
	Part
	// ID is the member's own, and Leader is empty if it has none.
	ID, Leader string
	// Index counts the entries of its log. The highest has the newest data.
	Index uint64
	// Size is that of its database, in bytes. Quota is zero if this version doesn't report it.
	Size, Quota int64
	Alarms      []string
	Members     []EtcdMember
}

// Disk is a file system that holds the system or the cluster's data.
type Disk struct {
	Mount string `json:"mount"`
	// UsedPercent is for space or for inodes, whichever is higher.
	UsedPercent int   `json:"usedPercent"`
	FreeBytes   int64 `json:"freeBytes"`
}

func (d Disk) full() bool { return d.FreeBytes < fullBelow }

func (d Disk) String() string {
	return fmt.Sprintf("the disk at %s is %d%% full, with %s free", d.Mount, d.UsedPercent, Bytes(d.FreeBytes))
}

// Stuck reports whether it is no use to wait for this controller's API, because its etcd has no leader.
func (h *Health) Stuck() bool {
	if h.API == nil || h.Etcd == nil || h.Etcd.Leader != "" {
		return false
	}
	return h.API.State == PartFailing || h.API.State == PartUnknown && h.Etcd.State != PartUnknown
}

// Bytes spells a size.
func Bytes(n int64) string {
	if n < 1<<30 {
		return fmt.Sprintf("%d MiB", (n+1<<19)>>20)
	}
	return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
}
